"""Decides when an incident's opening or closing may be told. It does no I/O.

It compares what is open with what has been told, and follows no log of changes. So a replay, a rebuild or an
outage of a target leaves nothing to catch up on but the difference.
"""

from collections.abc import Collection, Iterable, Mapping
from math import inf
from uuid import UUID

from msgspec.structs import replace

from ingester.model.notices import Ending, Look, Notice, Story

_OLD = 3600  # seconds from opening to being noticed, past which an incident is taken for part of a backfill
_MOST_HOLDS = 12  # for which a backfill that goes on can keep one back
_SOONEST_AGAIN, _LATEST_AGAIN = 60, 3600  # seconds, until a story is read again


class Board:
    def __init__(self, notices: Iterable[Notice], targets: Collection[str], hold: float) -> None:
        self.notices = {each.incident_id: each for each in notices}
        self._targets, self._hold = set(targets), hold
        self._backfill_seen_at = -inf

    def update(self, look: Look) -> tuple[list[Notice], list[UUID]]:
        """Returns the notices that are new or have turned, and those that are done with."""
        new = [Notice(id, True, look.now) for id in look.open.keys() - self.notices.keys()]
        self.notices |= {each.incident_id: each for each in new}
        changed, done = new, []
        for id, notice in self.notices.items():
            if notice.is_open != (id in look.open):
                notice.is_open, notice.noticed_at = id in look.open, look.now
                notice.due_at = notice.ending = None
                changed.append(notice)
            if notice.is_open:
                opened_at, notice.acknowledged_at = look.open[id]
                notice.is_old = opened_at < notice.noticed_at - _OLD
            elif self._targets.isdisjoint(notice.told):
                done.append(id)
            if notice.is_old:
                self._backfill_seen_at = max(self._backfill_seen_at, notice.noticed_at)
        for id in done:
            del self.notices[id]
        return [each for each in changed if each.incident_id in self.notices], done

    def to_describe(self, look: Look) -> list[Notice]:
        """Those that are about to be told, then those that may have changed: less often as they age."""
        if look.heard_until is None:
            return []
        held = [
            each for each in self.notices.values() if each.is_open and self._ripe_at(each) <= look.heard_until
        ]
        return sorted(
            (
                each
                for each in held
                if look.now - each.described_at
                >= min(max((look.now - each.noticed_at) / 4, _SOONEST_AGAIN), _LATEST_AGAIN)
            ),
            key=lambda each: each.described_at,
        )

    def describe(self, notice: Notice, story: Story | None, now: float) -> bool:
        """Returns whether the story changed.

        Its name and owners are an alert's labels, and an alert that loses one would look resolved. So the
        name stays, and whoever has been told hears the end.
        """
        old, notice.described_at = notice.story, now
        if story is None:
            return False
        was = old or story
        owners = {*was.owners, *story.owners}
        notice.story = replace(
            story,
            namespace=was.namespace,
            name=was.name,
            owners=tuple(sorted(owners)),
            was_ownerless=was.was_ownerless or not was.owners,
            downstream_owners=tuple(sorted({*was.downstream_owners, *story.effects.keys() - owners})),
        )
        return notice.story != old

    def to_explain(self, look: Look) -> list[UUID]:
        """Those that have closed, and were not only missing from a catalog that was behind."""
        closed = [each for each in self.notices.values() if not each.is_open and each.due_at is None]
        return [each.incident_id for each in closed if each.noticed_at <= (look.heard_until or -inf)]

    def settle(self, look: Look, endings: Mapping[UUID, Ending]) -> None:
        """Makes due what has stood for long enough."""
        heard_until = look.heard_until or -inf
        for id, ending in endings.items():
            self.notices[id].ending = ending
        ripe = [e for e in self.notices.values() if e.due_at is None and self._ripe_at(e) <= heard_until]
        # Those that ripened together are told together, however long it takes to describe them.
        unread = min((self._ripe_at(e) for e in ripe if e.is_open and not e.described_at), default=inf)
        for each in ripe:
            if each.story and (each.is_open or each.incident_id in endings) and self._ripe_at(each) < unread:
                each.due_at = look.now

    def overdue(self, now: float) -> float:
        """For how many seconds the catalog's delay has kept a notice back."""
        return max([0, *(now - self._ripe_at(each) for each in self.notices.values() if each.due_at is None)])

    def _ripe_at(self, notice: Notice) -> float:
        """What was not fixed is held like an opening, so that the incident in its place is told first."""
        if notice.ending == "fixed":
            return notice.noticed_at
        since = notice.noticed_at
        if notice.is_open and notice.is_old and notice.due_at is None:
            since = min(self._backfill_seen_at, since + (_MOST_HOLDS - 1) * self._hold)
        return since + self._hold
