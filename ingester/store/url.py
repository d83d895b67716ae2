"""A libpq connection URL. Each parameter is honoured or refused by name.

asyncpg knows some of them, and would send the rest to the server as settings.
"""

import configparser
import os
import random
import re
import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from ingester.observability.errors import UserError

_PARTS = re.compile(
    r"(?P<head>\w+://(?:[^/?#@]*@)?)(?P<hosts>[^/?#]*)(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?"
)
_DEFAULT_TIMEOUT, _FOR_EVER = 10, 10**9
_VARIABLES = {  # libpq's defaults, of those that asyncpg does not see to
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "channel_binding": "PGCHANNELBINDING",
    "gssencmode": "PGGSSENCMODE",
    "require_auth": "PGREQUIREAUTH",
    "requiressl": "PGREQUIRESSL",
    "sslcrldir": "PGSSLCRLDIR",
    "sslmode": "PGSSLMODE",
    "sslrootcert": "PGSSLROOTCERT",
    "target_session_attrs": "PGTARGETSESSIONATTRS",
}
_ONLY = {  # the values that ask for no more than the driver does anyway
    "channel_binding": ("prefer", "disable"),
    "gssencmode": ("prefer", "disable"),
    "gssdelegation": ("0",),
    "sslcompression": ("0",),
    "sslcertmode": ("allow",),
    "sslsni": ("1",),
    "requiressl": ("0",),
    "replication": ("0", "false", "off", "no"),
    "client_encoding": ("utf8", "utf-8", "auto"),
    "min_protocol_version": ("3.0",),
    "max_protocol_version": ("3.0", "3.2", "latest"),
    **dict.fromkeys(("hostaddr", "require_auth", "requirepeer", "sslcrldir", "sslkeylogfile"), ()),
    **dict.fromkeys(("oauth_issuer", "oauth_client_id", "oauth_client_secret", "oauth_scope"), ()),
}
_INSTEAD = {
    "channel_binding": "; sslmode=verify-full with sslrootcert=system guards against the same attack",
    "requiressl": "; use sslmode",
}
_TCP_OPTIONS = {  # macOS has another name for the first, and lacks the last
    "keepalives_idle": "TCP_KEEPIDLE" if hasattr(socket, "TCP_KEEPIDLE") else "TCP_KEEPALIVE",
    "keepalives_interval": "TCP_KEEPINTVL",
    "keepalives_count": "TCP_KEEPCNT",
    "tcp_user_timeout": "TCP_USER_TIMEOUT",
}


class ConnectionUrl:
    def __init__(self, url: str, setting: str) -> None:
        """Raises ValueError if it is no URL at all."""
        if not (parts := _PARTS.fullmatch(url)):
            raise ValueError
        self._setting = setting
        self._query = {name: value for name, variable in _VARIABLES.items() if (value := os.getenv(variable))}
        given = dict(parse_qsl(parts["query"] or "", strict_parsing=True))
        if (jdbc_ssl := given.pop("ssl", None)) == "true":
            given.setdefault("sslmode", "require")
        elif jdbc_ssl is not None:
            raise UserError(f"{setting}: ssl is not supported, except as true; use sslmode")
        self._query |= self._service(given.pop("service", os.getenv("PGSERVICE"))) | given
        self._refuse_what_cannot_be_done()
        self._resolve_tls_files()

        self.timeout = self._number("connect_timeout", _DEFAULT_TIMEOUT) or _FOR_EVER  # for each host
        fallback = self._query.pop("fallback_application_name", "lineage-ingester")
        self.application_name = self._query.pop("application_name", fallback)
        self._keepalives = self._number("keepalives", 1)
        self._tcp = {option: self._number(name, 0) for name, option in _TCP_OPTIONS.items()}
        self._kind = self._query.pop("target_session_attrs", None)
        order = self._query.pop("load_balance_hosts", "disable")
        if order not in ("disable", "random"):
            raise UserError(f"{setting}: load_balance_hosts must be disable or random")
        self.hosts = self._one_url_each(parts)
        if order == "random":
            random.shuffle(self.hosts)

    def kinds_of_session(self, *, writable: bool) -> tuple[Any, ...]:
        """The values of `target_session_attrs` to try all hosts with, in turn."""
        if self._kind == "prefer-standby":
            return "standby", "any"
        if self._kind not in (None, "any", "read-write", "read-only", "primary", "standby"):
            raise UserError(f"{self._setting}: target_session_attrs has a value that libpq does not know")
        if self._kind:
            return (self._kind,)
        return ("read-write", "any") if writable and len(self.hosts) > 1 else ("any",)

    def tune(self, connected: socket.socket) -> None:
        """As in libpq, 0 leaves the system's default, and an option that the system lacks has no effect."""
        if connected.family == socket.AF_UNIX:
            return
        with suppress(OSError):  # it has broken already, as its first use will show
            connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, bool(self._keepalives))
            for option, value in self._tcp.items():
                if value and hasattr(socket, option):
                    connected.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)

    def _service(self, name: str | None) -> dict[str, str]:
        """asyncpg would pass over those of its parameters that it does not know."""
        if not name:
            return {}
        file = Path(os.getenv("PGSERVICEFILE", "~/.pg_service.conf")).expanduser()
        services = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            services.read(file, encoding="utf-8")
            return dict(services[name])
        except (configparser.Error, KeyError):  # the text of the first may quote a password
            raise UserError(f"{self._setting}: {file} does not define service {name}") from None

    def _refuse_what_cannot_be_done(self) -> None:
        for name, allowed in _ONLY.items():
            if name in self._query and self._query.pop(name).lower() not in allowed:
                but = f", except as {' or '.join(allowed)}" if allowed else ""
                raise UserError(f"{self._setting}: {name} is not supported{but}{_INSTEAD.get(name, '')}")

    def _resolve_tls_files(self) -> None:
        """asyncpg's error names no file, and would pass for an outage."""
        query = self._query
        if query.get("sslrootcert") == "system":
            # Anyone can get a certificate from a public authority, so it proves nothing without the name.
            if query.setdefault("sslmode", "verify-full") != "verify-full":
                raise UserError(f"{self._setting}: sslrootcert=system needs sslmode=verify-full")
            if not (bundle := ssl.get_default_verify_paths().cafile):
                raise UserError(
                    f"{self._setting}: sslrootcert=system finds no authorities; set SSL_CERT_FILE"
                )
            query["sslrootcert"] = bundle
        for name in query.keys() & {"sslrootcert", "sslcert", "sslkey", "sslcrl"}:
            try:
                Path(query[name]).open("rb").close()
            except OSError as error:
                raise UserError(
                    f"{self._setting}: cannot read {name} {query[name]}: {error.strerror}"
                ) from None

    def _number(self, name: str, default: int) -> int:
        if not re.fullmatch(r"-?\d{1,9}", text := self._query.pop(name, str(default))):
            raise UserError(f"{self._setting}: {name} must be a whole number")
        return max(0, int(text))

    def _one_url_each(self, parts: re.Match[str]) -> list[str]:
        query = self._query
        if parts["hosts"] or "," not in query.get("host", ""):
            places = [(host, query) for host in parts["hosts"].split(",")]
        else:
            hosts, ports = query["host"].split(","), query.get("port", "").split(",")
            pairs = zip(hosts, ports * len(hosts) if len(ports) == 1 else ports, strict=True)
            places = [("", query | {"host": host, "port": port}) for host, port in pairs]
        return [
            f"{parts['head']}{host}{parts['path']}?{urlencode(each, quote_via=quote)}"
            for host, each in places
        ]
