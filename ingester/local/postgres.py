"""A private Postgres cluster on loopback."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from ingester.local.process import run
from ingester.local.programs import find_program, major_version
from ingester.local.server import HOST, Server, free_port
from ingester.observability.errors import UserError

_OLDEST, _FETCHED = 14, 17
_ROLES = Path(__file__).with_name("roles.sql").read_text()
# Where Debian, Red Hat, Homebrew and Postgres.app keep the server, off PATH.
_USUAL_PLACES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)
_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "timezone": "UTC",
    "shared_buffers": "512MB",
    "max_wal_size": "4GB",
    "max_connections": "200",
}


class Postgres(Server):
    name = "Postgres"
    stop_signal = signal.SIGINT  # fast shutdown
    kill_signal = signal.SIGQUIT  # no checkpoint; unlike SIGKILL it ends backends and frees shared memory

    def __init__(
        self,
        directory: Path,
        *,
        settings: Mapping[str, str] = {},
        version: int | None = None,
        conda: bool = False,
    ) -> None:
        """`version` (else INGESTER_LOCAL_POSTGRES) is a major version; `conda` passes over the machine's."""
        super().__init__(directory)
        self.settings = {**_SETTINGS, **settings}
        self._version = version
        self._conda = conda

    @property
    def url(self) -> str:
        """For an ordinary role that owns the database, as a managed service would give."""
        return f"postgresql://ingester:{self._identity()['password']}@{HOST}:{self.port}/lineage"

    @property
    def admin_url(self) -> str:
        return f"postgresql://postgres:{self._identity()['admin_password']}@{HOST}:{self.port}/lineage"

    @cached_property
    def bin(self) -> Path:
        """The folder of `postgres`, `psql`, `pg_dump` and the rest."""
        wanted = self._wanted_version()

        def will_do(initdb: Path) -> bool:
            found = major_version(initdb.resolve().with_name("postgres"))
            return found == wanted if wanted else found >= _OLDEST

        places = [place for glob in _USUAL_PLACES for place in sorted(Path("/").glob(glob), reverse=True)]
        package = f"postgresql={wanted or _FETCHED}"
        return (
            find_program("initdb", package, also=places, accept=will_do, conda=self._conda).resolve().parent
        )

    def _wanted_version(self) -> int | None:
        asked = str(self._version or os.environ.get("INGESTER_LOCAL_POSTGRES", ""))
        if asked and not (asked.isdecimal() and int(asked) >= _OLDEST):
            raise UserError(f"INGESTER_LOCAL_POSTGRES must be a major version, {_OLDEST} or later")
        marker = self.data / "PG_VERSION"
        existing = marker.read_text().strip() if marker.exists() else ""
        if asked and existing and asked != existing:
            raise UserError(f"INGESTER_LOCAL_POSTGRES is {asked}, but {self.data} holds Postgres {existing}")
        return int(existing or asked or 0) or None

    def _new_identity(self) -> dict[str, Any]:
        return {
            "port": free_port(),
            "password": secrets.token_hex(16),
            "admin_password": secrets.token_hex(16),
        }

    def _launch(self, lock: int) -> None:
        if not self.data.exists():
            self._create_cluster()
        # We hold the lock, so this file is stale; Postgres would believe it if the pid had been reused.
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        options = [f"--{name}={value}" for name, value in {**self.settings, "port": self.port}.items()]
        with _access(self.data, lock) as (data, popen):
            self._spawn([self.bin / "postgres", "-D", data, *options], **popen)

    def _create_cluster(self) -> None:
        """Under another name until it is whole, so an interrupted start leaves nothing half made."""
        initdb = [str(self.bin / "initdb"), "--username=postgres", "--encoding=UTF8", "--locale=C"]
        initdb.append(f"--lc-ctype={_unicode_locale()}")  # or lower() and ILIKE would know only ASCII
        draft = self.directory / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        with _access(draft) as (data, popen), tempfile.TemporaryFile() as roles:
            if not run([*initdb, "--no-sync", "--auth=reject", "-D", data], self.log, **popen):
                raise self._failure("could not be created")
            roles.write(_ROLES.format(**self._identity()).encode())
            roles.seek(0)
            options = ["--exit_on_error=on", "--log_min_error_statement=panic", "--fsync=off"]
            single = [str(self.bin / "postgres"), "--single", "-D", data, *options, "postgres"]
            if not run(single, self.log, fatal=self.kill_signal, stdin=roles, **popen):
                raise self._failure("could not be given its roles")
        (draft / "pg_hba.conf").write_text(
            f"host all all {HOST}/32 scram-sha-256\nhost replication all {HOST}/32 scram-sha-256\n"
        )
        draft.rename(self.data)

    def _is_ready(self) -> bool:
        """Reads the status line that `pg_ctl --wait` reads."""
        try:
            return (self.data / "postmaster.pid").read_text().split()[-1:] in (["ready"], ["standby"])
        except FileNotFoundError:
            return False


@contextmanager
def _access(data: Path, *inherited: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """The path by which Postgres reaches `data`, and the Popen arguments to run it with.

    Postgres refuses to run as root, and its stand-in may not pass through root's private folders. So it
    inherits the data folder already open, and no folder above that needs its permissions loosened.
    """
    # No more than it needs: PG* variables would redirect it, and root's secrets are not for its stand-in.
    environment = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    popen = {"cwd": "/", "env": environment | {"LC_ALL": "C"}, "umask": 0o077, "pass_fds": inherited}
    if os.geteuid() != 0:
        yield str(data), popen
        return
    if sys.platform != "linux":
        raise UserError("local Postgres cannot be started by root on this system; run as an ordinary user")
    user = _unprivileged_user()
    os.chown(data, user.pw_uid, user.pw_gid)
    descriptor = os.open(data, os.O_RDONLY | os.O_DIRECTORY)
    try:
        popen |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        yield f"/proc/self/fd/{descriptor}", popen | {"pass_fds": (*inherited, descriptor)}
    finally:
        os.close(descriptor)


def _unicode_locale() -> str:
    """Nearly every Linux has the first, and every macOS the second."""
    program = shutil.which("locale")
    names = subprocess.run([program, "-a"], capture_output=True, check=False).stdout if program else b""
    known = names.decode(errors="replace").lower().replace("-", "").split()
    return "en_US.UTF-8" if "c.utf8" not in known and "en_us.utf8" in known else "C.UTF-8"


def _unprivileged_user() -> pwd.struct_passwd:
    for name in ("postgres", "nobody"):
        try:
            return pwd.getpwnam(name)
        except KeyError:
            continue
    raise UserError("Postgres will not run as root, and this machine has no user `postgres` or `nobody`")
