"""Whether an event stays inside the namespaces that a token may write about."""

import fnmatch
import glob
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ingester.http.gateway.refusal import Refusal
from ingester.model.events import Json

# These give a dataset another name or an edge, just as an input or output does.
_LINKING_FACETS = ("symlinks", "lifecycleStateChange", "columnLineage", "lineage")
_FACET_HOLDERS = ("facets", "inputFacets", "outputFacets")
_LONGEST_QUOTE = 300


class Scope(NamedTuple):
    """Patterns of namespaces, in which `*` stands for any text."""

    jobs: tuple[str, ...]
    datasets: tuple[str, ...]

    def check(self, event: dict[str, Json]) -> None:
        """Takes the event as sent: a facet that this process would drop may be one that a worker keeps."""
        for kind, namespace, path in dict.fromkeys(_claims(event)):
            if not _compiled(self.jobs if kind == "job" else self.datasets).match(namespace):
                quoted = json.dumps(namespace[:_LONGEST_QUOTE], ensure_ascii=False)
                raise Refusal(
                    "forbidden", f"{path}: this token may not write about {kind} namespace {quoted}"
                )


@lru_cache(maxsize=1024)
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """`?` and `[` are ordinary in a URL. fnmatch's expressions do not backtrack out of control."""
    literal = ("*".join(map(glob.escape, pattern.split("*"))) for pattern in patterns)
    return re.compile("|".join(map(fnmatch.translate, literal)) or "(?!)")


def _claims(event: dict[str, Json]) -> Iterator[tuple[str, str, str]]:
    """The kind, namespace and place of each job and dataset, even one that this kind of event should lack."""
    owners = [("job", event.get("job"), "$.job"), ("dataset", event.get("dataset"), "$.dataset")]
    for side in ("inputs", "outputs"):
        if isinstance(listed := event.get(side), list):
            owners += [("dataset", each, f"$.{side}[{index}]") for index, each in enumerate(listed)]
    for kind, owner, path in owners:
        if not isinstance(owner, dict):
            continue
        if isinstance(namespace := owner.get("namespace"), str):
            yield kind, namespace, path
        for holder in _FACET_HOLDERS:
            if isinstance(facets := owner.get(holder), dict):
                for name in _LINKING_FACETS:
                    if name in facets:
                        yield from _named_in(facets[name], name == "lineage", f"{path}.{holder}.{name}")


def _named_in(facet: Json, names_jobs: bool, path: str) -> Iterator[tuple[str, str, str]]:
    """Looks at any depth, so that no version or misshapen form of a facet is missed."""
    pending = [facet]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            if isinstance(namespace := value.get("namespace"), str):
                yield "job" if names_jobs and value.get("type") == "JOB" else "dataset", namespace, path
            pending += value.values()
