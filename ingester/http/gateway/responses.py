"""Responses, in the forms that OpenLineage's HTTP API gives."""

from collections.abc import Mapping, Sequence

from aiohttp import web

from ingester.http.gateway.refusal import Refusal
from ingester.model.letters import REFUSED

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 415: {"Accept-Encoding": "gzip"}, 503: {"Retry-After": "1"}}


def for_one(refusal: Refusal | None) -> web.Response:
    if refusal is None:
        return web.Response()
    response = _answer(refusal, {})
    if refusal.is_about_event:
        response.headers[REFUSED] = "event"
    return response


def for_batch(results: Sequence[Refusal | None]) -> web.Response:
    """A client that reads only the status must still retry what can be, and learn that nothing got in."""
    failed = {index: refusal for index, refusal in enumerate(results) if refusal}
    retriable = [refusal for refusal in failed.values() if refusal.retriable]
    report = {
        "summary": {
            "received": len(results),
            "successful": len(results) - len(failed),
            "failed": len(failed),
            "retriable": len(retriable),
            "non_retriable": len(failed) - len(retriable),
        },
        "failed_events": [
            {"index": index, "reason": refusal.detail, "retriable": refusal.retriable}
            for index, refusal in failed.items()
        ],
    }
    if retriable:
        return _answer(retriable[0], report)
    if failed and len(failed) == len(results):
        return _answer(failed[0], report)
    return web.json_response({"status": "partial_success" if failed else "success", **report})


def _answer(refusal: Refusal, report: Mapping[str, object]) -> web.Response:
    body = {"error": refusal.reason, "detail": refusal.detail, **report}
    return web.json_response(body, status=refusal.status, headers=_HEADERS.get(refusal.status))
