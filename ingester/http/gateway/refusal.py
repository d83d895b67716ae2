"""Why a request, or one event of a batch, was not accepted."""

STATUSES = {
    "invalid": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "too_slow": 408,
    "too_large": 413,
    "unknown_encoding": 415,
    "busy": 503,
    "unavailable": 503,
}


class Refusal(Exception):
    """`reason` is a key of STATUSES. `detail` is for the sender alone, since it may name a namespace."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)  # so that it can be pickled
        self.reason = reason
        self.detail = detail

    @property
    def status(self) -> int:
        return STATUSES[self.reason]

    @property
    def is_about_event(self) -> bool:
        """Rather than the token or the request. A remark on an event begins with a JSON path."""
        return self.reason == "too_large" or self.detail.startswith("$")

    @property
    def retriable(self) -> bool:
        return self.status == 503
