"""Reads a page as a person would, with no browser."""

import re
from html import unescape


class Page:
    def __init__(self, html):
        self.html = html
        self.text = _text(html)

    def card(self, id):
        return Page(re.search(rf'class="card" id="{id}">(.*?)(</section>|</main>)', self.html, re.S)[1])

    @property
    def links(self):
        """The texts of all but those that turn the page."""
        return [_text(each) for each in re.findall(r'<a (?!class="button")[^>]*>(.*?)</a>', self.html, re.S)]

    @property
    def next(self):
        found = re.search(r'rel="next" href="([^"]+)"', self.html)
        return found and unescape(found[1])


def _text(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())
