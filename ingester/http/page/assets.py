"""Styles and scripts. Their address holds a hash of them all, so a browser may keep them for good."""

import hashlib
import re
from pathlib import Path

from aiohttp import web

from ingester.http.auth import public

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {
    path.name: path.read_bytes()
    for path in sorted(Path(__file__).with_name("static").iterdir())
    if path.suffix in _TYPES
}
VERSION = hashlib.sha256(b"".join(_FILES.values())).hexdigest()[:12]
SCRIPTS = [name for name in _FILES if name.endswith(".js")]


def address(name: str) -> str:
    return f"static/{VERSION}/{name}"


@public
async def asset(request: web.Request) -> web.Response:
    name = request.match_info["file"]
    if name not in _FILES:
        raise web.HTTPNotFound
    # During an upgrade, a page from one release may ask a server of another.
    lasting = request.match_info["version"] == VERSION
    return web.Response(
        body=_FILES[name],
        content_type=_TYPES[Path(name).suffix],
        charset="utf-8",
        headers={"Cache-Control": "public, max-age=31536000, immutable" if lasting else "no-store"},
    )


def drawing_style() -> str:
    """The drawing's styles with the light colours written out, since SVG editors know no variables."""
    colours = dict(re.findall(r"(--[\w-]+): light-dark\((#\w+),", _FILES["tokens.css"].decode()))
    return re.sub(r"var\((--[\w-]+)\)", lambda used: colours[used[1]], _FILES["drawing.css"].decode())
