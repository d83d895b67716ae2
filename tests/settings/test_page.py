"""Keeps docs/reference/settings.md true. `make docs` rewrites its table."""

from pathlib import Path

from ingester.settings import Settings

PAGE = Path(__file__).parents[2] / "docs" / "reference/settings.md"
HEADER = "| Setting | Default | Meaning |\n|---|---|---|\n"


def default_of(field):
    value = field.default
    if isinstance(value, tuple):
        return ", ".join(f"`{each}`" for each in value)
    if value in (None, {}):
        return ""
    return f"`{str(value).lower()}`"


def page_for_today():
    rows = [
        (f"`{name}`", default_of(field), field.description) for name, field in Settings.model_fields.items()
    ]
    table = "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |\n" for row in rows)
    return PAGE.read_text().partition(HEADER)[0] + HEADER + table


def test_the_page_lists_every_setting():
    assert PAGE.read_text() == page_for_today()


if __name__ == "__main__":
    PAGE.write_text(page_for_today())
