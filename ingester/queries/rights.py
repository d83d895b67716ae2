"""What the reader's rights mean for an answer."""

from ingester.queries.pool import Snapshot, sql


async def is_limited(snapshot: Snapshot) -> bool:
    """By a token or by the role. Such a reader must be told, or an empty list would pass for an all-clear."""
    return bool(await snapshot.value(sql("is_limited")))
