"""Pages that are written by tests. `make docs` rewrites them."""

import os
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def keep_true(page, text):
    if os.environ.get("REWRITE_DOCS"):
        page.write_text(text)
    assert page.read_text() == text, "if the change is meant, run `make docs`"
