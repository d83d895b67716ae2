"""Real servers to notify, on loopback. Each keeps its port while it is away."""

import email
import email.policy
import json
import re
import shutil
import threading
import urllib.request
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from ingester.local.process import Child
from ingester.local.server import free_port
from tests.support.waiting import wait_until

SECRET = "s3cret"
_HASHED = "$2b$04$L8p345acZdA1yT46dY/JVuTdhMjw2pvT.jveFbqXF3Agy8Mb9Q7H6"  # by bcrypt


class Webhook(ThreadingHTTPServer):
    """`mode` is ok, a status, drop, or a way to give no answer: deaf, or mute once it has the message."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"json://user:{SECRET}@{self.address}/{SECRET}"
        self.mode, self.attempts, self.received = "ok", 0, []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def titles(self):
        return [each["title"] for each in self.received]

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if (mode := server.mode) in ("ok", "mute"):
            server.received.append(body)
        server.attempts += 1
        if mode in ("deaf", "mute"):
            server.closing.wait()
        elif mode != "drop":
            with suppress(OSError):
                self.send_response(200 if mode == "ok" else mode)
                self.end_headers()

    def log_message(self, *_):
        pass


class Mailbox:
    def __init__(self):
        self.received, self.is_away, self.attempts = [], False, 0
        self._server = Controller(self, hostname="127.0.0.1", port=free_port(), ready_timeout=60)
        self._server.start()

    def url(self, to):
        return f"mailto://127.0.0.1:{self._server.port}?from=lineage@example.com&to={to}&mode=insecure"

    @property
    def titles(self):
        return [each["Subject"] for each in self.received]

    async def handle_DATA(self, server, session, envelope):
        self.attempts += 1
        if self.is_away:
            return "421 Come back later"
        self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def close(self):
        self._server.stop()


class Alertmanager:
    """It wants a password, and passes each change on to a webhook at once."""

    def __init__(self, folder):
        self._program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
        if not self._program:
            pytest.skip("Alertmanager is not installed: Debian's package is prometheus-alertmanager")
        self._folder, self._address, self.receiver = folder, f"127.0.0.1:{free_port()}", Webhook()
        self.url = f"http://user:{SECRET}@{self._address}"
        route = {"receiver": "all", "group_by": ["..."], "group_wait": "0s", "group_interval": "200ms"}
        receiver = {"name": "all", "webhook_configs": [{"url": f"http://{self.receiver.address}"}]}
        (folder / "alertmanager.yml").write_text(json.dumps({"route": route, "receivers": [receiver]}))
        self.start()

    def start(self, tls=None):
        """With no memory of its alerts. `tls` is a certificate and its key."""
        web = {"basic_auth_users": {"user": _HASHED}}
        if tls:
            web["tls_server_config"] = {"cert_file": str(tls.certificate), "key_file": str(tls.key)}
        (self._folder / "web.yml").write_text(json.dumps(web))
        log = self._folder / "alertmanager.log"
        log.unlink(missing_ok=True)
        flags = ["--config.file=alertmanager.yml", "--storage.path=.", "--cluster.listen-address="]
        flags += ["--web.config.file=web.yml", f"--web.listen-address={self._address}"]
        self._child = Child([self._program, *flags], log, cwd=self._folder)

        def is_listening():
            assert self._child.alive, log.read_text()
            return re.search("Listening on", log.read_text())

        wait_until(is_listening, "Alertmanager")

    def stop(self):
        self._child.end()

    def alerts(self):
        """Those that fire."""
        headers = {"Authorization": f"Basic {b64encode(f'user:{SECRET}'.encode()).decode()}"}
        request = urllib.request.Request(f"http://{self._address}/api/v2/alerts", headers=headers)
        with urllib.request.urlopen(request, timeout=30) as response:
            return sorted(json.load(response), key=lambda each: sorted(each["labels"].items()))

    def passed_on(self, status):
        return [
            each for sent in self.receiver.received for each in sent["alerts"] if each["status"] == status
        ]

    def close(self):
        self.stop()
        self.receiver.close()
