"""Incidents as alerts. Alertmanager groups, routes, silences and repeats them."""

import ssl
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from math import inf

import aiohttp
from pydantic import SecretStr
from yarl import URL

from ingester.model.notices import Notice
from ingester.notifying import text, wording
from ingester.notifying.target import Dispatch, Undelivered
from ingester.observability.errors import UserError
from ingester.settings import Settings, label

_ROUTE = "/api/v2/alerts"
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_AT_ONCE = 100  # alerts in a request
_LABEL = 500  # characters
_CHECKS_BETWEEN_ROUNDS = 12  # a minute by default. An Alertmanager that restarts has forgotten its alerts
# An alert that runs out is announced as resolved, so it must outlast any outage of ours.
_LIFE = 7 * 86_400
# An end that is still ahead by Alertmanager's clock would give way to the later one that it has.
_SKEW = 300


class Alertmanager:
    keeps_state = True

    def __init__(self, name: str, url: SecretStr, settings: Settings) -> None:
        self.name, self._page_url = name, settings.page_url
        given = URL(url.get_secret_value())
        self._url = given.with_path(given.path.rstrip("/").removesuffix(_ROUTE) + _ROUTE, keep_query=True)
        self._between_rounds = _CHECKS_BETWEEN_ROUNDS * settings.check_interval
        self._refreshed_at = -inf
        try:
            self._trust = ssl.create_default_context(cafile=settings.alertmanager_ca_file)
        except OSError as error:
            raise UserError(f"{label('alertmanager_ca_file')}: cannot use it: {error}") from None

    def due(self, notices: Collection[Notice], now: float, is_last: bool) -> list[Dispatch]:
        """What it has been told keeps firing until its closing is due, whatever state the catalog is in."""
        opened, firing, closed = (list[Notice]() for _ in range(3))
        for each in notices:
            if each.due_at is not None and each.is_open and each.told.get(self.name) is None:
                opened.append(each)
            elif self.name in each.told:
                (firing if each.is_open or each.due_at is None else closed).append(each)
        again = firing if now - self._refreshed_at >= self._between_rounds else []
        found = [Dispatch("opened", opened), Dispatch("closed", closed), Dispatch("still open", again)]
        return [each for each in found if each.notices]

    async def send(self, dispatch: Dispatch, now: float) -> None:
        is_over = dispatch.news == "closed"
        alerts = (alert for each in dispatch.notices for alert in self._alerts(each, now, is_over))
        try:
            async with aiohttp.ClientSession(timeout=_TIMEOUT) as session:
                while some := list(islice(alerts, _AT_ONCE)):
                    async with session.post(
                        self._url, json=some, ssl=self._trust, allow_redirects=False
                    ) as reply:
                        if reply.status // 100 != 2:
                            raise Undelivered(f"it answered {reply.status}")
        except (aiohttp.ClientError, TimeoutError) as error:  # whose text may hold the URL
            raise Undelivered(type(error).__name__) from None
        if dispatch.news == "still open":
            self._refreshed_at = now

    def _alerts(self, notice: Notice, now: float, is_over: bool) -> Iterator[dict[str, object]]:
        """One for each owner, since a route matches a whole label."""
        story, link = wording.story_of(notice), wording.link(self._page_url, notice)
        ends_at = now - _SKEW if is_over else now + _LIFE
        labels = {
            "kind": story.kind,
            "namespace": text.label(story.namespace, _LABEL),
            "name": text.label(story.name, _LABEL),
            "incident_id": str(notice.incident_id),  # or one's end would resolve another of the same job
        }
        annotations = {
            "summary": wording.headline(notice),
            "description": wording.description(notice),
            "affected": wording.affected(story.effect),
            "link": link,
            "acknowledged_at": notice.acknowledged_at and _time(notice.acknowledged_at),
            "ending": is_over and notice.ending,
        }
        # The alert with no owner outlives the naming of one: to drop it would resolve it.
        owners = [*story.owners, *[""] * story.was_ownerless]
        for alertname, each in (("DataIncident", owners), ("DataAffected", story.downstream_owners)):
            for owner in each:
                own = {"owner_affected": wording.affected(story.effects.get(owner))}
                yield {
                    "labels": _given(labels | {"alertname": alertname, "owner": text.label(owner, _LABEL)}),
                    "annotations": _given(annotations | own),
                    "startsAt": _time(min(story.opened_at, now, ends_at)),
                    "endsAt": _time(ends_at),
                    **_given({"generatorURL": link}),
                }


def _given(values: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in values.items() if value}


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
