"""A report of impact for people: on a terminal, and as a comment on a pull request."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ingester.cli.terminal import counted, printable
from ingester.cli.wording import bold, dim, heading, line, when
from ingester.queries.impact import REASONS
from ingester.queries.impact_report import AffectedColumn, AffectedDataset, Report, Subject

_LIMITED = "Only some namespaces were looked at, so more may be affected."
_COMMENT_LENGTH = 10_000  # for each list; a whole comment on GitHub may have 65,536 characters
_LONGEST_NAME, _NAMED = 300, 10


class Row(NamedTuple):
    name: str
    namespace: str
    remark: str = ""  # our words, which the next may follow
    other: str = ""
    owners: str = ""


def print_text(report: Report) -> None:
    for each in report.changed:
        line(0, bold(_named(each)), dim(each.namespace))
    line(0, _summary(report))
    for title, rows in _lists(report):
        heading(title)
        for row in rows:
            line(
                1,
                row.name,
                dim(row.namespace),
                f"{row.remark} {row.other}".strip(),
                row.owners and f"owners: {row.owners}",
            )


def markdown(report: Report) -> Iterator[str]:
    changed = [_code(_named(each)) for each in report.changed]
    more = f" and {len(changed) - _NAMED:,} more" * (len(changed) > _NAMED)
    yield from (f"### Impact of {', '.join(changed[:_NAMED])}{more}", "", _summary(report))
    for title, rows in _lists(report):
        yield from ("", f"#### {title}", "")
        room = _COMMENT_LENGTH
        for shown, row in enumerate(rows):
            parts = [
                f"{_code(row.name)} in {_code(row.namespace)}",
                f"{row.remark} {_code(row.other)}".strip(),
            ]
            item = "- " + "; ".join(filter(None, [*parts, row.owners and f"owners: {_code(row.owners)}"]))
            if (room := room - len(item) - 1) < 0:
                yield f"- and {len(rows) - shown:,} more, which `ingester impact` lists"
                break
            yield item


def _code(name: str) -> str:
    """Within a code span nothing is a link, a mention or markup."""
    name = printable(name)
    name = (
        name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME // 2]}…{name[-_LONGEST_NAME // 2 :]}"
    )
    fence = "`" * (1 + max(map(len, re.findall("`+", name)), default=0))
    padding = " " * (len(fence) > 1)
    return name and f"{fence}{padding}{name}{padding}{fence}"


def _summary(report: Report) -> str:
    def listed(**counts: int) -> str:
        return ", ".join(counted(count, noun) for noun, count in counts.items() if count)

    datasets, dashboards = (
        sum(each.is_certain for each in some) for some in (report.datasets, report.dashboards)
    )
    columns = sum(each.field is not None for each in report.columns)
    certain = listed(column=columns, dataset=datasets, dashboard=dashboards, job=len(report.jobs))
    possible = listed(
        dataset=len(report.datasets) - datasets,
        dashboard=len(report.dashboards) - dashboards,
        job=len({(each.namespace, each.name) for each in report.unknown_readers}),
    )
    sentences = [certain and f"Affected: {certain}.", possible and f"Perhaps affected: {possible}."]
    if not report.is_affected:
        sentences = [
            "Nothing that you may see depends on it."
            if report.is_limited
            else "Nothing is known to depend on it."
        ]
    return " ".join(filter(None, [*sentences, _LIMITED * report.is_limited]))


def _lists(report: Report) -> list[tuple[str, list[Row]]]:
    lists = {
        "Columns": [_column(each) for each in report.columns],
        "Datasets": [_dataset(each) for each in report.datasets],
        "Dashboards": [_dataset(each) for each in report.dashboards],
        "Jobs": [Row(each.name, each.namespace, owners=", ".join(each.owners)) for each in report.jobs],
        "Readers whose columns are unknown": [
            Row(
                each.name,
                each.namespace,
                f"{REASONS.get(each.reason, 'unknown')}; on {when(each.last_seen)[:10]} it read",
                each.reads.name,
                ", ".join(each.owners),
            )
            for each in report.unknown_readers
        ],
    }
    return [(title, rows) for title, rows in lists.items() if rows]


def _column(column: AffectedColumn) -> Row:
    name = f"{column.name}.{column.field}" if column.field is not None else f"{column.name} (all rows)"
    how = re.sub("^(in)?direct, |[^a-z, ]", "", column.how.replace("_", " "))[:60]  # a producer wrote it
    return Row(
        name,
        column.namespace,
        f"{how} from".strip() if column.via else "",
        _named(column.via) if column.via else "",
    )


def _dataset(dataset: AffectedDataset) -> Row:
    return Row(
        dataset.name,
        dataset.namespace,
        "" if dataset.is_certain else "perhaps",
        owners=", ".join(dataset.owners),
    )


def _named(subject: Subject) -> str:
    return subject.name if subject.field is None else f"{subject.name}.{subject.field}"
