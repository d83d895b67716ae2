"""What a notification says. Users' text gets in only through `inert`, and never begins a line."""

from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

from ingester.model.notices import Effect, Ending, Notice, Story
from ingester.notifying.target import Dispatch
from ingester.notifying.text import inert

_NAME, _MESSAGE = 120, 340  # characters
_OWNERS = 5
_KINDS = {
    "failed": "Job failed",
    "test_failed": "Test failed",
    "stuck": "Job stuck",
    "late": "Dataset late",
    "column_removed": "Column removed",
    "volume": "Unusual row count",
}
_ENDINGS: dict[Ending, tuple[str, str]] = {
    "fixed": ("Fixed", "What it left stale or late stays so until that is written again."),
    "superseded": ("Closed, not fixed", "This incident has ended, but something else is wrong there."),
    "retired": ("Closed, not fixed", "It has not been written, and a write is no longer expected."),
    "withdrawn": ("Withdrawn, not fixed", "It is part of another incident, or the events no longer show it."),
}


class Message(NamedTuple):
    title: str
    body: str


def story_of(notice: Notice) -> Story:
    assert notice.story, "nothing is due without one"
    return notice.story


def headline(notice: Notice) -> str:
    story = story_of(notice)
    kind, name = _KINDS.get(story.kind, story.kind), inert(story.name, _NAME)
    ending = _ending(notice)
    return f"{ending[0]}: {name} ({kind.lower()})" if ending else f"{kind}: {name}"


def description(notice: Notice, most: int = _MESSAGE) -> str:
    story = story_of(notice)
    if ending := _ending(notice):
        return ending[1]
    cause = f" (likely cause: a column changed in {inert(story.cause, _NAME)})" if story.cause else ""
    return inert(story.message, most) + cause


def affected(effect: Effect | None) -> str:
    if effect is None:
        return ""
    return f"{_counted(effect.datasets, 'dataset')}: {_listed(effect.nearest, effect.datasets)}"


def link(page_url: str | None, notice: Notice) -> str:
    return f"{page_url}/incidents/{notice.incident_id}" if page_url else ""


def message(dispatch: Dispatch, owner: str | None, page_url: str | None, room: int) -> Message:
    """One incident in full, or a digest of as many as fit in `room` characters."""
    ranked = sorted(dispatch.notices, key=_rank)
    if len(ranked) == 1:
        title = ("Still open. " if dispatch.news == "still open" else "") + headline(ranked[0])
        return Message(title, _in_full(ranked[0], owner, page_url, room - len(title)))

    title = f"{len(ranked):,} incidents {dispatch.news}"
    if dispatch.news == "closed":
        fixed = Counter(each.ending for each in ranked)["fixed"]
        title += ", all fixed" if fixed == len(ranked) else f", {len(ranked) - fixed:,} of them not fixed"
    where = f"See {page_url}/ or run" if page_url else "Run"
    rest = f"more not shown. {where}: ingester incidents{' --all' * (dispatch.news == 'closed')}"
    room -= len(f"{title}{len(ranked):,} {rest}")
    entries: list[str] = []
    for each in ranked:
        entry = _in_brief(each, owner, page_url)
        if (room := room - len(entry) - 2) < 0:
            entries.append(f"{len(ranked) - len(entries):,} {rest}")
            break
        entries.append(entry)
    return Message(title, "\n\n".join(entries))


def _rank(notice: Notice) -> tuple[bool, int, float, str]:
    """The widest effect first; of closings, those that are no all-clear."""
    story = story_of(notice)
    return (
        notice.ending == "fixed",
        -(story.effect.datasets if story.effect else 0),
        story.opened_at,
        story.name,
    )


def _in_full(notice: Notice, owner: str | None, page_url: str | None, room: int) -> str:
    story = story_of(notice)
    lines = {
        "What": description(notice),
        "Yours": affected(story.effects.get(owner or "")) * notice.is_open,
        "Affects": affected(story.effect) * notice.is_open,
        "Owners": _listed(story.owners[:_OWNERS], len(story.owners)),
        "Owners downstream": _listed(story.downstream_owners[:_OWNERS], len(story.downstream_owners)),
        "Namespace": inert(story.namespace, _NAME),
        "Opened": f"{datetime.fromtimestamp(story.opened_at, UTC):%Y-%m-%d %H:%M} UTC",
    }
    last = [
        link(page_url, notice),
        f"To stop reminders: ingester incidents ack {notice.incident_id}" * notice.is_open,
    ]
    end = "\n".join(filter(None, last))
    text, room = "\n".join(f"{name}: {text}" for name, text in lines.items() if text), room - len(end) - 2
    cut = text if len(text) <= room else text[: max(room, 0)] + "\N{HORIZONTAL ELLIPSIS}"
    return f"{cut}\n{end}".strip()


def _in_brief(notice: Notice, owner: str | None, page_url: str | None) -> str:
    story, lines = story_of(notice), [headline(notice)]
    if notice.is_open:
        if story.effect:
            own = story.effects.get(owner or "")
            lines[0] += f" (affects {story.effect.datasets:,}{f', {own.datasets:,} yours' if own else ''})"
        lines.append(f"What: {description(notice, _MESSAGE // 2)}")
    return "\n".join([*lines, link(page_url, notice) or f"Incident {notice.incident_id}"])


def _ending(notice: Notice) -> tuple[str, str] | None:
    """Only once it is sure."""
    return _ENDINGS[notice.ending] if notice.ending and notice.due_at is not None else None


def _listed(names: tuple[str, ...], total: int) -> str:
    rest = total - len(names)
    return ", ".join(inert(each, _NAME) for each in names) + (f" and {rest:,} more" if rest else "")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
