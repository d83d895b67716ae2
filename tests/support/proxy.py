"""A TCP proxy on loopback whose connections can be cut, or left to hang."""

import socket
import threading
from contextlib import suppress

HOST = "127.0.0.1"


class Proxy:
    def __init__(self, port, replace=None):
        """`replace` maps bytes to those that go in their place, in either direction."""
        self.target = port
        self.is_silent = False  # while it is, new connections hang too
        self._replace = replace or {}
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        self._links = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def hang(self):
        """The present connections stay open, and carry nothing ever again. Later ones work."""
        links = [link for link in self._links.copy() if not link.hung]
        for link in links:
            link.hung = True
        return len(links)

    def cut(self):
        links = self._links.copy()
        for link in links:
            link.close()
        return len(links)

    def close(self):
        _shut(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):  # the listener is closed
            while True:
                client, _ = self._listener.accept()
                try:
                    server = socket.create_connection((HOST, self.target))
                    _Link(client, server, self._links, self._replace, hung=self.is_silent)
                except OSError:
                    client.close()


class _Link:
    def __init__(self, client, server, links, replace, *, hung):
        self.hung = hung
        self._replace = replace
        self._ends = (client, server)
        self._links = links
        links.add(self)
        for each in self._ends:
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for ends in (self._ends, self._ends[::-1]):
            threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def close(self):
        self._links.discard(self)
        for each in self._ends:
            _shut(each)

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(2**18):
                for old, new in self._replace.items():
                    data = data.replace(old, new)
                if not self.hung:
                    sink.sendall(data)
        if not self.hung:
            self.close()


def _shut(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)  # closing alone would not wake a thread that waits on it
    end.close()
