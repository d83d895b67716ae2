"""A stand-in for an OpenLineage backend, whose answers a test decides."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class Backend(ThreadingHTTPServer):
    """`answer(event)` gives a status, or a status with headers and a body, or None to hang up."""

    request_queue_size = 128

    def __init__(self, answer=lambda event: 201):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def accepted(self):
        return [request.event for request in self.requests if request.status == 201]

    def handle_error(self, *_):
        """A forwarder that is killed leaves connections half open."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answer(event)
        status, headers, body = answer if isinstance(answer, tuple) else (answer, {}, b"")
        seen = SimpleNamespace(
            event=event, status=status, path=self.path, headers=self.headers, at=time.monotonic()
        )
        self.server.requests.append(seen)
        if status is None:
            self.close_connection = True
            return
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
