"""Incidents as messages to chat, mail or a webhook, through Apprise."""

import asyncio
import logging
import re
import threading
import warnings
from collections.abc import Callable, Collection
from concurrent.futures import Future
from functools import partial

import apprise

from ingester.model.notices import Notice
from ingester.notifying import wording
from ingester.notifying.target import Dispatch, Undelivered
from ingester.observability.errors import UserError
from ingester.settings import Settings, label
from ingester.settings.notifying import Recipient

_MOST_CHARACTERS = 3500
_ROOM = 0.85  # of a service's limit; the rest is for its escapes
_GATHER = 0.2  # of the hold: how long the first news waits for more
_STATUS = re.compile(r"\berror=([45]\d\d)\b")
_TALKATIVE = ("apprise", "urllib3", "requests", "requests_oauthlib", "oauthlib")


class Service:
    keeps_state = False

    def __init__(self, recipient: Recipient, settings: Settings) -> None:
        _silence_libraries()
        self.name, self._owner, self._settings = recipient.name, recipient.owner, settings
        # With no time limit of its own, Apprise stays on our thread. Each socket still has one.
        asset = apprise.AppriseAsset(app_id="lineage-ingester", async_mode=False, service_timeout=0)
        try:
            service = apprise.Apprise.instantiate(recipient.url.get_secret_value(), asset)
        except Exception:  # whose text may quote the URL
            service = None
        if service is None:
            raise UserError(
                f"{label('notify')}: Apprise cannot use the URL for {self.name}; "
                "`apprise --dry-run -vv -b test URL` says why"
            )
        self._room = int(min(service.body_maxlen * _ROOM, _MOST_CHARACTERS))
        self._apprise = apprise.Apprise(service, asset=asset)

    def due(self, notices: Collection[Notice], now: float, is_last: bool) -> list[Dispatch]:
        settled = [each for each in notices if each.due_at is not None]
        told = [each for each in settled if self.name in each.told]
        opened = [e for e in settled if e.is_open and e.told.get(self.name) is None and self._is_ours(e)]
        gathered = now if is_last else now - _GATHER * self._settings.notify_after
        found = [
            dispatch
            for dispatch in (
                Dispatch("opened", opened),
                Dispatch("closed", [e for e in told if not e.is_open]),
            )
            if any((each.due_at or now) <= gathered for each in dispatch.notices)
        ]
        # A reminder takes along those that are half due, so that they come to share one.
        if every := self._settings.notify_again_after:
            unheeded = [each for each in told if each.is_open and each.acknowledged_at is None]
            waits = [(now - (each.told[self.name] or now), each) for each in unheeded]
            if any(wait >= every for wait, _ in waits):
                found.append(Dispatch("still open", [each for wait, each in waits if wait >= every / 2]))
        return found

    async def send(self, dispatch: Dispatch, now: float) -> None:
        message = wording.message(dispatch, self._owner, self._settings.page_url, self._room)
        if dispatch.news == "opened":
            tone = apprise.NotifyType.FAILURE
        elif all(each.ending == "fixed" for each in dispatch.notices):
            tone = apprise.NotifyType.SUCCESS
        else:
            tone = apprise.NotifyType.WARNING
        await _on_a_thread(partial(self._notify, message, tone))

    def _is_ours(self, notice: Notice) -> bool:
        story = wording.story_of(notice)
        return self._owner is None or self._owner in story.owners or self._owner in story.downstream_owners

    def _notify(self, message: wording.Message, tone: apprise.NotifyType) -> None:
        with self._apprise.notify(message.body, message.title, tone, apprise.NotifyFormat.TEXT) as result:
            if not result:
                status = _STATUS.search(" ".join(entry.message for entry in result.logs()))
                raise Undelivered(f"it answered {status[1]}" if status else "it is unreachable, or refused")


def _silence_libraries() -> None:
    """They spell URLs out in their messages, where our log's formatter cannot tell them from fixed words."""
    for name in _TALKATIVE:
        logger = logging.getLogger(name)
        logger.propagate, logger.handlers = False, [logging.NullHandler()]
    warnings.filterwarnings("ignore", module="|".join(_TALKATIVE))


async def _on_a_thread(work: Callable[[], None]) -> None:
    """Not the event loop's pool, which ingestion needs, and which would keep the process from ending."""
    done: Future[None] = Future()
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            work()
        except Exception as error:
            done.set_exception(error)
        else:
            done.set_result(None)

    threading.Thread(target=run, name="notifier", daemon=True).start()
    await asyncio.wrap_future(done)
