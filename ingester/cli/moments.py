"""Times on the command line: `2025-03-04`, `2025-03-04T10:00Z`, or an age such as `90d`."""

from datetime import UTC, datetime
from typing import Any

import typer

from ingester.model.times import duration


def moment(text: str) -> datetime:
    """A time with no offset is UTC."""
    try:
        if (age := duration(text)) is not None:
            return datetime.now(UTC) - age
        found = datetime.fromisoformat(text)
        return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise typer.BadParameter(
            "give a time such as 2025-03-04T10:00Z, or an age such as 30m, 12h or 7d"
        ) from None


def moment_option(help: str, *names: str) -> Any:
    return typer.Option(*names, parser=moment, metavar="TIME|AGE", help=help)
