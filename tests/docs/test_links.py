"""Each link between our pages leads to a file, and to a heading if it names one."""

import re
from collections import Counter
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from tests.docs.generated import DOCS

MARKDOWN = MarkdownIt("commonmark").enable("table")


def anchors(page):
    """As GitHub makes them."""
    tokens, seen = MARKDOWN.parse(page.read_text()), Counter()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(each.content for each in heading.children)
            slug = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def broken_links(page):
    inline = [each for token in MARKDOWN.parse(page.read_text()) for each in token.children or ()]
    for link in filter(None, (each.attrGet("href") or each.attrGet("src") for each in inline)):
        url = urlsplit(link)
        target = page.parent / unquote(url.path) if url.path else page
        if url.scheme:
            continue
        if not target.exists() or (
            url.fragment and target.suffix == ".md" and unquote(url.fragment) not in anchors(target)
        ):
            yield link


def test_every_link_resolves():
    pages = [*DOCS.rglob("*.md"), *DOCS.parent.glob("*.md")]
    assert len(pages) > 20
    assert [f"{page.relative_to(DOCS.parent)}: {link}" for page in pages for link in broken_links(page)] == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    (page := tmp_path / "a.md").write_text(
        "# `A` b's\n\n# `A` b's\n\n[1](#a-bs) [2](a.md#a-bs-1) [3](#c) ![4](b.png)\n\n"
        "| x |\n|---|\n| [5](b.md) |\n"
    )
    assert list(broken_links(page)) == ["#c", "b.png", "b.md"]
