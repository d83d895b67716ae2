"""Asks both servers about everything that Marquez lists, and sorts the differences by where they are."""

import json
import re
import urllib.error
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from benchmarks import report
from benchmarks.marquez.differences import explanation

_ALL = "limit=1000"
_NOBODY = "00000000-0000-4000-8000-000000000000"
_FIXED = (
    *(
        "/namespaces",
        "/sources",
        "/tags",
        "/events",
        "/sources/none",
        "/namespaces/none",
        "/search",
        "/lineage",
    ),
    *("/namespaces/none/jobs", "/namespaces/none/datasets", "/namespaces?limit=-1", "/namespaces?limit=a"),
    *("/jobs/runs/none", f"/jobs/runs/{_NOBODY}", "/lineage?nodeId=none", "/lineage?nodeId=dataset:a:b"),
    *(f"/events/lineage?{_ALL}", "/events/lineage?limit=1&sortDirection=asc", "/jobs?limit=0"),
    *(f"/jobs?{_ALL}&lastRunStates={state}" for state in ("FAILED", "RUNNING")),
    *(f"/search?{_ALL}&q={text}" for text in ("orders", "ORD_RS&filter=dataset", "stg%25sql&filter=JOB")),
    *(
        f"/stats/{what}?period={period}&timezone={zone}"
        for what in ("lineage-events", "jobs", "datasets", "sources")
        for period, zone in (("DAY", "UTC"), ("WEEK", "UTC"), ("WEEK", "Asia/Tokyo"))
    ),
)


class Difference(NamedTuple):
    where: str  # a path into the JSON, with no index or name in it
    theirs: Any
    ours: Any


def get(address: str, path: str) -> tuple[int, Any]:
    try:
        answer = urllib.request.urlopen(f"{address}/api/v1{path}", timeout=300)
    except urllib.error.HTTPError as error:
        answer = error
    with answer, suppress(ValueError):
        return answer.status, json.loads(answer.read())
    return answer.status, None


def compare(marquez: str, ours: str, every: int) -> bool:
    """Whether docs/reference/marquez.md explains every difference."""
    explained, unexplained, examples, asked, values = Counter[str](), Counter[str](), {}, 0, Counter[str]()
    for route, path, our_path in _questions(marquez, ours, every):
        (their_status, theirs), (our_status, mine) = get(marquez, path), get(ours, our_path or path)
        asked += 1
        if their_status != our_status:
            found = [Difference(f" status {their_status}, {our_status}", theirs, mine)]
        else:
            found = list(differences("", theirs, mine, values))
        for place, each in {route + each.where: each for each in found}.items():
            if heading := explanation(place):
                explained[heading] += 1
            else:
                unexplained[place] += 1
                examples.setdefault(place, (path, each))
    report.paragraph(
        f"{asked:,} requests; {values['equal']:,} of {values.total():,} paired values are equal."
    )
    report.table(("Difference", "Places in answers"), [(name, str(n)) for name, n in explained.most_common()])
    for place, (path, each) in sorted(examples.items()):
        print(
            f"{unexplained[place]} x {place}: {path:.150}\n    {each.theirs!r:.200}\n    {each.ours!r:.200}"
        )
    return not unexplained


def _questions(marquez: str, ours: str, every: int) -> Iterator[tuple[str, str, str | None]]:
    """A route, a path, and our path if a version's id makes it another."""
    for path in _FIXED:
        yield path.partition("?")[0], path, None
    for namespace in get(marquez, f"/namespaces?{_ALL}")[1]["namespaces"]:
        home = f"/namespaces/{quote(namespace['name'], safe='')}"
        yield "/namespace", home, None
        for kind in ("dataset", "job"):
            yield f"/{kind}s", f"{home}/{kind}s?{_ALL}", None
            for item in get(marquez, f"{home}/{kind}s?{_ALL}")[1].get(f"{kind}s", [])[::every]:
                path = f"{home}/{kind}s/{quote(item['name'], safe='')}"
                node = quote(f"{kind}:{item['namespace']}:{item['name']}", safe="")
                yield f"/{kind}", path, None
                yield f"/{kind}/versions", f"{path}/versions", None
                yield "/lineage", f"/lineage?nodeId={node}&depth=1", None
                yield "/column-lineage", f"/column-lineage?nodeId={node}&withDownstream=true", None
                lists = [
                    (get(each, f"{path}/versions?limit=1")[1] or {}).get("versions")
                    for each in (marquez, ours)
                ]
                if all(lists):
                    yield f"/{kind}/version", *(f"{path}/versions/{each[0]['version']}" for each in lists)
                if kind == "job":
                    yield "/job/runs", f"{path}/runs", None
                if run := (item.get("latestRun") or {}).get("id"):
                    yield "/run", f"/jobs/runs/{run}", None
                    yield "/run/facets", f"/jobs/runs/{run}/facets?type=run", None
                    yield "/run/job-facets", f"/jobs/runs/{run}/facets?type=job", None
                    yield "/runlineage/upstream", f"/runlineage/upstream?runId={run}", None


def differences(where: str, theirs: Any, ours: Any, values: Counter[str]) -> Iterator[Difference]:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        theirs, ours = (
            {k: v for k, v in each.items() if v is not None or "acets" not in where}
            for each in (theirs, ours)
        )
        for key in theirs.keys() | ours.keys():
            inner = where if ".*" in where else f"{where}.*" if where.endswith("acets") else f"{where}.{key}"
            if key in theirs and key in ours:
                yield from differences(inner, theirs[key], ours[key], values)
            else:
                yield Difference(f"{inner} only {'theirs' if key in theirs else 'ours'}", key, key)
    elif isinstance(theirs, list) and isinstance(ours, list):
        where += "" if ".*" in where else "[]"
        left, right = ({_identity(each): each for each in reversed(side)} for side in (theirs, ours))
        if len(theirs) - len(left) > len(ours) - len(right):
            yield Difference(f"{where} repeats", len(theirs), len(ours))
        if extra := left.keys() - right.keys():
            yield Difference(f"{where} only theirs", sorted(extra), sorted(right.keys() - left.keys()))
        if extra := right.keys() - left.keys():
            yield Difference(f"{where} only ours", sorted(left.keys() - right.keys()), sorted(extra))
        for key in left.keys() & right.keys():
            yield from differences(where, left[key], right[key], values)
    elif _plain(theirs) == _plain(ours):
        values["equal"] += 1
    else:
        values["different"] += 1
        is_same_type = None in (theirs, ours) or type(theirs) is type(ours)
        yield Difference(where if is_same_type else f"{where} has another type", theirs, ours)


def _identity(item: Any) -> str:
    """What pairs the items of two lists."""
    if not isinstance(item, dict):
        return str(item)
    if "eventTime" in item:
        return f"{_plain(item['eventTime'])} {item.get('eventType')} {(item.get('run') or {}).get('runId')}"
    if "createdByRun" in item:
        return str((item["createdByRun"] or {}).get("id"))
    if "version" in item and "outputs" in item:
        return str([sorted(map(_identity, item[side])) for side in ("inputs", "outputs")])
    item = item.get("datasetVersionId") or item.get("run") or item
    if isinstance(item.get("id"), str):
        return item["id"]
    keys = ("nodeId", "namespace", "name", "dataset", "field", "origin", "destination", "startInterval")
    return " ".join(str(item[key]) for key in keys if key in item) or json.dumps(_bare(item), sort_keys=True)


def _bare(item: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in item.items() if value is not None}


def _plain(value: Any) -> Any:
    """Times are equal however they are written."""
    if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\dT", value):
        with suppress(ValueError):
            return datetime.fromisoformat(value).timestamp()
    return value
