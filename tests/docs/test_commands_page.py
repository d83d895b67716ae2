from tests.docs import commands
from tests.docs.generated import DOCS, keep_true


def test_the_page_lists_every_command():
    keep_true(DOCS / "reference/commands.md", commands.markdown())
