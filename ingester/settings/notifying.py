"""The settings of notifications."""

import re
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field, SecretStr, field_validator
from yarl import URL

from ingester.settings.targets import HttpSecret

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*"
_COMMA = re.compile(rf",(?=(?:[^\s,=&?/]+=|\"[^\"]+\"=)?{_SCHEME}://)")  # any other is part of a URL
# An owner is shown in logs, so a mistyped URL before it must not pass for a part of it.
_OWNER = r'"[^"\n]+"|(?:(?!://)[^\s"])+'
_ENTRY = re.compile(rf"(?:(?P<owner>{_OWNER})=)?(?P<url>(?P<scheme>{_SCHEME})://\S+)\s*")


class Recipient(NamedTuple):
    name: str  # for logs, metrics and the database. It outlasts a change of the URL's token
    owner: str | None
    url: SecretStr


class NotifyingSettings(BaseModel):
    alertmanager_url: tuple[HttpSecret, ...] = Field(
        (), description="Alertmanager, or each one of a cluster, for incidents; it may hold user:password@."
    )
    alertmanager_ca_file: Path | None = Field(
        None, description="A PEM file of the authorities that may sign Alertmanager's certificate."
    )
    notify: SecretStr | None = Field(
        None,
        description="Apprise URLs for incidents, with spaces between them; OWNER=URL is for one owner's.",
    )
    notify_after: float = Field(
        300, ge=0, le=86_400, description="Seconds that an incident must stay open before anyone is told."
    )
    notify_again_after: float = Field(
        86_400,
        ge=0,
        description="Seconds between reminders of an open incident, through Apprise; 0 for none.",
    )
    page_url: str | None = Field(
        None, description="Where people reach the page of `ingester serve`, for the links in notifications."
    )

    @field_validator("notify")
    @classmethod
    def _has_entries(cls, text: SecretStr | None) -> SecretStr | None:
        _recipients(text)
        return text

    @field_validator("page_url")
    @classmethod
    def _is_a_base(cls, text: str | None) -> str | None:
        if text is None:
            return None
        if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", text):
            raise ValueError("must look like https://host/path, with no password or query")
        return str(URL(text)).rstrip("/")

    @property
    def recipients(self) -> list[Recipient]:
        return _recipients(self.notify)


def numbered(name: str, number: int) -> str:
    return name if number == 1 else f"{name}-{number}"


def _recipients(secret: SecretStr | None) -> list[Recipient]:
    text = _COMMA.sub(" ", secret.get_secret_value().removeprefix("\ufeff")).strip() if secret else ""
    found: list[Recipient] = []
    names, place = [], 0
    while place < len(text):
        if not (entry := _ENTRY.match(text, place)):
            raise ValueError(f"entry {len(found) + 1} must look like scheme://... or OWNER=scheme://...")
        owner = entry["owner"] and entry["owner"].strip('"')
        names.append(name := "/".join(filter(None, [owner, entry["scheme"].lower()])))
        found.append(Recipient(numbered(name, names.count(name)), owner, SecretStr(entry["url"].rstrip(","))))
        place = entry.end()
    return found
