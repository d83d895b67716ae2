"""docs/reference/validation.md and docs/reference/secrets.md say what the code does."""

import ast
import json
import re
from pathlib import Path

from ingester.parsing import envelope, limits
from ingester.settings.parsing import ParsingSettings
from tests.parsing.reading import accepted
from tests.parsing.test_masking import masked
from tests.support.events import run_event

ROOT = Path(__file__).parents[2]


def table(page, heading):
    """The cells of each row under the heading, less the header."""
    section = (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    lines = re.search(r"(?m)^\|---.*\n((?:\|.*\n)+)", section)[1].splitlines()
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def nodes(word):
    sources = (path.read_text() for path in (ROOT / "ingester").rglob("*.py"))
    return [node for source in sources if re.search(word, source) for node in ast.walk(ast.parse(source))]


def texts(*expressions):
    """The strings that the expressions may give."""
    for each in expressions:
        match each:
            case ast.Constant(str(text)):
                yield text
            case ast.IfExp(_, first, second) | ast.BinOp(first, _, second):
                yield from texts(first, second)
            case ast.BoolOp(_, parts) | ast.Tuple(parts) | ast.Set(parts):
                yield from texts(*parts)


def test_every_warning_is_listed():
    codes = set()
    for node in nodes("warnings"):
        match node:
            case ast.Call(function, arguments) if re.search(
                r"(?<![a-z])warnings(\.add|\.update)?$", ast.unparse(function)
            ):
                codes.update(texts(*arguments))
            case ast.Assign([ast.Name("warnings")], value):
                codes.update(texts(value))
            case ast.Call(ast.Name("_warn"), arguments):
                codes.update(texts(*arguments))
            case ast.FunctionDef(name) if name.endswith("_warnings"):
                codes.update(texts(*(each.value for each in ast.walk(node) if isinstance(each, ast.Return))))

    assert {row[0].strip("`") for row in table("reference/validation.md", "Warnings")} == codes


def test_every_reason_is_listed():
    reasons = set(envelope._REASONS.values())
    for node in nodes("Reject"):
        match node:
            case ast.Call(ast.Name("Rejection" | "Rejected"), [reason, *_]):
                reasons.update(texts(reason))

    assert {row[0].strip("`") for row in table("reference/validation.md", "Dead-letter reasons")} == reasons


def test_the_limits_are_right():
    listed = [
        int(re.match(r"[\d,]*\d", row[1])[0].replace(",", ""))
        for row in table("reference/validation.md", "Limits")
    ]

    sizes = [limits.MAX_ELEMENTS, limits.MAX_PARTS, limits.MAX_VALUES, limits.max_added_digits(0)]
    default = ParsingSettings()
    counts = [default.max_event_datasets, default.max_event_fields, default.max_event_edges]
    assert listed == [default.max_event_bytes / 2**20, default.max_depth, *counts, *sizes]


def test_the_examples_of_masking_are_right():
    sent, stored = (
        [json.loads(row[at].strip("`")) for row in table("reference/secrets.md", "What is masked")]
        for at in (1, 2)
    )

    assert list(map(masked, sent)) == stored != sent


def test_the_examples_of_masked_names_are_right():
    for _, sent, stored in table("reference/secrets.md", "Secrets in names"):
        assert accepted(run_event(job=sent.strip("`"))).job.name == stored.strip("`")


def test_the_default_patterns_are_right():
    listed = {
        row[0]: tuple(re.findall("`(.+?)`", row[1]))
        for row in table("reference/secrets.md", "Which keys are secret")
    }

    assert listed["`INGESTER_MASK_KEYS`"] == ParsingSettings().mask_keys
    assert listed["`INGESTER_MASK_EXCEPT_KEYS`"] == ParsingSettings().mask_except_keys
