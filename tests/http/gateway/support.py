"""A gateway process, and the ways to talk to it."""

import http.client
import json
import secrets
import socket
from contextlib import closing, contextmanager
from typing import NamedTuple

from tests.support.events import encode, facet, run_event
from tests.support.rig import Rig
from tests.support.waiting import wait_until

SINGLE, BATCH = "/api/v1/lineage", "/api/v1/lineage/batch"


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: dict | None


class Gateway:
    def __init__(self, rig, token=None, **settings):
        self.rig, self.token = rig, token
        self.process = rig.start("gateway", **settings)
        self.url = self.process.url
        self.address = self.url.removeprefix("http://")
        wait_until(lambda: self.process.get("/readyz")[0] == 200, "the gateway to be ready")

    def post(self, event, route=SINGLE, *, token=None, headers=None, chunked=False):
        """Takes a value or bytes."""
        token, body = token or self.token, encode(event)
        usual = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        with closing(http.client.HTTPConnection(self.address, timeout=30)) as connection:
            connection.request("POST", route, iter([body]) if chunked else body, usual | (headers or {}))
            return answer_of(connection.getresponse())

    def connect(self):
        host, port = self.address.split(":")
        return socket.create_connection((host, int(port)), timeout=30)

    def begin(self, length, sent=b""):
        """A connection on which a request has sent its headers and only some of its body."""
        connection = self.connect()
        head = f"POST {SINGLE} HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer {self.token}\r\n"
        connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode() + sent)
        return connection

    def published(self):
        return [message.value() for message in self.rig.messages("events")]


def answer_of(source):
    """Takes a response, or a socket that one is coming on."""
    if isinstance(source, socket.socket):
        source = http.client.HTTPResponse(source)
        source.begin()
    body = source.read()
    return Answer(source.status, source.headers, json.loads(body) if body else None)


@contextmanager
def topics_only(brokers, folder):
    """A rig with no database."""
    with closing(Rig(brokers, "", f"test-{secrets.token_hex(6)}", folder)) as rig:
        yield rig


def unique_event(padding=0, **fields):
    """Bytes that no other test sends."""
    note = facet(mark=secrets.token_hex(8), padding="x" * padding)
    return encode(run_event(run_facets={"note": note}, **fields))
