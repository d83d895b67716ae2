"""From a template to an answer. Every value is escaped, and cleared of control characters."""

import jinja2
from aiohttp import web
from markupsafe import Markup

from ingester.http.auth import COOKIE
from ingester.http.page import addresses, assets, wording
from ingester.http.page.drawing.text import cut
from ingester.http.reading import LIMITED, NAMESPACES
from ingester.model.messages import plain


def _printable(value: object) -> object:
    if value is None:
        return ""
    return wording.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    finalize=_printable,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(to=addresses, assets=assets)
_TEMPLATES.filters.update(
    age=wording.age,
    counted=wording.counted,
    cut=cut,
    duration=wording.duration,
    gist=wording.gist,
    under=wording.under,
    highlighted=wording.highlighted,
    moment=wording.moment,
    number=wording.number,
    plain=plain,
    schema_of=wording.schema_of,
)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def html(request: web.Request, template: str, status: int = 200, **values: object) -> web.Response:
    root = "../" * (request.rel_url.raw_path.count("/") - 1)  # only an address that is not ours has folders
    values = {"limited": is_limited(request), "signed_in": COOKIE in request.cookies, "root": root, **values}
    text = render(template, **values)
    return web.Response(text=text, status=status, content_type="text/html")


def is_limited(request: web.Request) -> bool:
    return request.get(NAMESPACES) is not None or bool(request.get(LIMITED))


def redirect(address: str) -> web.Response:
    return web.Response(status=303, headers={"Location": address})


def download(text: str, content_type: str, name: str, extension: str) -> web.Response:
    """The file is named after `name`, in characters that mean nothing to a header or a file system."""
    tame = "".join(c if c.isascii() and (c.isalnum() or c in "._") else " " for c in name[-80:])
    stem = "-".join(tame.split()).strip(".-")
    disposition = f'attachment; filename="{stem}.{extension}"'
    return web.Response(text=text, content_type=content_type, headers={"Content-Disposition": disposition})
