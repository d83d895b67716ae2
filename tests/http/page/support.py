"""Ways to ask the page, with a browser and without."""

import asyncio
import http.client
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from html import unescape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit
from xml.etree import ElementTree

from ingester.http.page.addresses import View
from ingester.operations import names
from tests.support.store import open_store

SHOP = "postgres://localhost:5432"
ORDERS = View("file:/lake/warehouse", "dw.orders")
SVG = "{http://www.w3.org/2000/svg}"


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()


def ask(url, method="GET", body=None, **headers):
    """Follows no redirect."""
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=120)) as connection:
        target = f"{parts.path}?{parts.query}".rstrip("?")
        connection.request(method, target, body, {name.replace("_", "-"): it for name, it in headers.items()})
        answer = connection.getresponse()
        return Answer(answer.status, answer.headers, answer.read())


def first_link(site, page, view):
    return unescape(re.search(rf'href="({view}\?[^"]+)"', ask(site + page).text)[1])


def in_thread(coroutine):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


def apply_names(database_url, path):
    async def apply():
        async with open_store(database_url) as store:
            await names.apply(store.connection, names.read_rules(path))

    in_thread(apply())


class Drawing:
    """A saved graph, read back."""

    def __init__(self, site, view, **changes):
        answer = ask(site + view.address("graph.svg", **changes))
        assert answer.status == 200, answer.text
        self.root = ElementTree.fromstring(answer.body)

    @property
    def nodes(self):
        """Each dataset's name, with its classes."""
        return {title.rpartition(" in ")[0]: classes for title, classes in self._titled("node")}

    @property
    def edges(self):
        """Each source and target, with the classes of its wire."""
        return {tuple(title.split("\n")[0].split(" → ")): classes for title, classes in self._titled("wire")}

    def _titled(self, kind):
        for group in self.root.iter(f"{SVG}g"):
            classes = set(group.get("class", "").split())
            if kind in classes and (title := group.findtext(f"{SVG}title")):
                yield title, classes - {kind}


def node(tab, name):
    return tab.locator(".canvas").get_by_role("link", name=f"{name} in ", exact=False)


@contextmanager
def behind_proxy(site, prefix):
    """The page's address behind a proxy that strips `prefix`, and knows nothing outside it."""

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(prefix):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
            answer = ask(site + self.path.removeprefix(prefix), self.command, body, **self.headers)
            self.send_response_only(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(answer.body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}"
        finally:
            server.shutdown()
