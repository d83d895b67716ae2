"""The parameters of a libpq URL that asyncpg lacks. It would send them to the server as settings."""

import configparser
import os
import random
import re
import socket
import ssl
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from ingester.observability.errors import UserError

# urlsplit refuses a list of hosts in which an IPv6 address is not the first.
_PARTS = re.compile(r"(\w+://(?:[^/?#@]*@)?)([^/?#]*)([^?#]*)\??([^#]*)")
_DEFAULT_TIMEOUT = 10
_ONLY = {  # the values that ask for no more than asyncpg does
    **dict.fromkeys(("channel_binding", "gssencmode"), ("prefer", "disable")),
    **dict.fromkeys(("gssdelegation", "sslcompression", "requiressl"), ("0",)),
    **dict.fromkeys(("hostaddr", "require_auth", "requirepeer", "sslcrldir", "sslkeylogfile"), ()),
    **dict.fromkeys(("oauth_issuer", "oauth_client_id", "oauth_client_secret", "oauth_scope"), ()),
    "replication": ("0", "false", "off", "no"),
    "client_encoding": ("utf8", "utf-8", "auto"),
    "min_protocol_version": ("3.0",),
    "max_protocol_version": ("3.0", "3.2", "latest"),
    "sslcertmode": ("allow",),
    "sslsni": ("1",),
}
_VARIABLES = (  # those that PG<NAME> may give, and that we must see
    *("channel_binding", "gssencmode", "require_auth", "requiressl", "sslcrldir"),
    *("sslmode", "sslrootcert", "target_session_attrs"),
)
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
        given = dict(parse_qsl(parts[4], strict_parsing=True))
        if (jdbc_ssl := given.pop("ssl", None)) == "true":
            given.setdefault("sslmode", "require")
        elif jdbc_ssl is not None:
            raise UserError(f"{setting}: ssl is not supported, except as true; use sslmode")
        query = {
            name: text for name in _VARIABLES if (text := os.getenv(f"PG{name.replace('_', '').upper()}"))
        }
        self._query = query = query | self._service(given.pop("service", os.getenv("PGSERVICE"))) | given
        for name, allowed in _ONLY.items():
            if name in query and query.pop(name).lower() not in allowed:
                but = f", except as {' or '.join(allowed)}" if allowed else ""
                but += "; use sslmode=verify-full" if name in ("channel_binding", "requiressl") else ""
                raise UserError(f"{setting}: {name} is not supported{but}")
        self._resolve_tls_files()
        query.setdefault("application_name", query.pop("fallback_application_name", "lineage-ingester"))
        self.timeout = self._number("connect_timeout", os.getenv("PGCONNECT_TIMEOUT") or _DEFAULT_TIMEOUT)
        self.session_kind = query.pop("target_session_attrs", None)
        self.socket_options = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, self._number("keepalives", 1))] + [
            (socket.IPPROTO_TCP, getattr(socket, option), value)
            for name, option in _TCP_OPTIONS.items()
            if (value := self._number(name, 0)) and hasattr(socket, option)
        ]
        if (order := query.pop("load_balance_hosts", "disable")) not in ("disable", "random"):
            raise UserError(f"{setting}: load_balance_hosts must be disable or random")
        self.hosts = self._one_url_each(*parts.group(1, 2, 3))
        if order == "random":
            random.shuffle(self.hosts)

    def _service(self, name: str | None) -> dict[str, str]:
        """asyncpg passes over PGSERVICE, a service that is missing, and parameters that it does not know."""
        if not name:
            return {}
        file = Path(os.getenv("PGSERVICEFILE", "~/.pg_service.conf")).expanduser()
        services = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            services.read(file, encoding="utf-8")
            return dict(services[name])
        except (configparser.Error, KeyError):  # the text of the first may quote a password
            raise UserError(f"{self._setting}: {file} does not define service {name}") from None

    def _resolve_tls_files(self) -> None:
        """asyncpg's error names no file, and would pass for an outage."""
        query, setting = self._query, self._setting
        if query.get("sslrootcert") == "system":
            # Anyone can get a certificate from a public authority, so it proves nothing without the name.
            if query.setdefault("sslmode", "verify-full") != "verify-full":
                raise UserError(f"{setting}: sslrootcert=system needs sslmode=verify-full")
            if not (bundle := ssl.get_default_verify_paths().cafile):
                raise UserError(f"{setting}: sslrootcert=system finds no authorities; set SSL_CERT_FILE")
            query["sslrootcert"] = bundle
        for name in query.keys() & {"sslrootcert", "sslcert", "sslkey", "sslcrl"}:
            try:
                Path(query[name]).open("rb").close()
            except OSError as error:
                raise UserError(f"{setting}: cannot read {name} {query[name]}: {error.strerror}") from None

    def _number(self, name: str, default: int | str) -> int:
        if not re.fullmatch(r"-?\d{1,9}", text := self._query.pop(name, str(default))):
            raise UserError(f"{self._setting}: {name} must be a whole number")
        return max(0, int(text))

    def _one_url_each(self, head: str, listed: str, path: str) -> list[str]:
        query = self._query
        places = [(host, query) for host in listed.split(",")]
        if not listed and len(hosts := query.get("host", "").split(",")) > 1:
            ports = query.get("port", "").split(",")
            pairs = zip(hosts, ports * len(hosts) if len(ports) == 1 else ports, strict=True)
            places = [("", query | {"host": host, "port": port}) for host, port in pairs]
        return [f"{head}{host}{path}?{urlencode(each)}" for host, each in places]
