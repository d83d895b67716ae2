"""Iceberg tables, through pyiceberg. Only this module can be imported without the `archive` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from ingester.observability.errors import UserError


def require_extra() -> None:
    if not all(map(find_spec, ("pyiceberg", "pyarrow", "sqlalchemy"))):
        raise UserError(
            "the archive needs lineage-ingester's [archive] extra: pip install '.[archive]' in its source, "
            "or build the image with --build-arg EXTRAS=archive"
        )


@contextmanager
def reaching(what: str) -> Iterator[None]:
    """Each kind of catalog and store has errors of its own, with no common base."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(f"the archive: cannot {what}: {reason}") from None
