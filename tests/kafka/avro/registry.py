"""A stand-in for a schema registry. It starts at once, fails on demand, and knows GUIDs."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit
from uuid import UUID


class Registry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas = []  # an id is a place in this list, from 1
        self.subjects = {}
        self.failures = []  # statuses to answer with first
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def add(self, schema, **more):
        self.schemas.append({"schema": json.dumps(schema), **more})
        return len(self.schemas)

    def answer(self, path, body):
        if self.failures:
            return self.failures.pop(0), {}
        match path.strip("/").split("/"):
            case ["schemas", "ids", id] if 0 < int(id) <= len(self.schemas):
                return 200, self.schemas[int(id) - 1]
            case ["schemas", "guids", guid]:  # the GUID of a schema here is its id
                return self.answer(f"/schemas/ids/{UUID(guid).int}", None)
            case ["subjects", subject, "versions", "1"] if unquote(subject) in self.subjects:
                return 200, self.schemas[self.subjects[unquote(subject)] - 1]
            case ["subjects", subject, "versions"]:
                self.subjects[subject] = self.add(json.loads(body["schema"]))
                return 200, {"id": self.subjects[subject]}
            case ["subjects", subject] if subject in self.subjects:
                return 200, {"id": self.subjects[subject]}
        return 404, {"error_code": 40403 if path.startswith("/schemas") else 40401}

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, answer = self.server.answer(urlsplit(self.path).path, sent and json.loads(sent))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass
