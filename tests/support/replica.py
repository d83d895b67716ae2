"""A Postgres with streaming replicas that can fall behind and be promoted."""

import json
import os
import shutil
import subprocess
from contextlib import closing

from ingester.local.postgres import Postgres
from ingester.local.server import free_port
from tests.support.proxy import Proxy
from tests.support.servers import query
from tests.support.waiting import wait_until


class Replica:
    def __init__(self, primary, folder):
        self._primary = primary
        self._link = Proxy(primary.port)
        self.server = Postgres(folder, settings=primary.settings)
        folder.mkdir(mode=0o700)
        identity = json.loads((primary.directory / "server.json").read_text())
        (folder / "server.json").write_text(json.dumps(identity | {"port": free_port()}))
        backup = [primary.bin / "pg_basebackup", "--checkpoint=fast", "--no-sync", "--no-manifest"]
        subprocess.run([*backup, "-d", primary.admin_url, "-D", self.server.data], check=True)
        source = primary.admin_url.replace(f":{primary.port}/", f":{self._link.port}/")
        (self.server.data / "postgresql.auto.conf").write_text(f"primary_conninfo = '{source}'\n")
        (self.server.data / "standby.signal").touch()
        owner = primary.data.stat()
        for each in self.server.data.rglob("*"):
            os.chown(each, owner.st_uid, owner.st_gid)
        self.server.start()

    def fall_behind(self):
        """It gets what the primary has committed so far, and nothing after that."""
        ((written,),) = query(self._primary.admin_url, "SELECT pg_current_wal_flush_lsn()")
        has_it = "SELECT pg_last_wal_replay_lsn() >= $1"
        wait_until(lambda: query(self.server.admin_url, has_it, written)[0][0], "the replica", 240)
        self._link.close()

    def close(self):
        with closing(self._link):
            self.server.kill()


class Primary:
    """`server` is whichever takes writes now. The first is left for the caller to start."""

    def __init__(self, folder, settings):
        self.server = Postgres(folder / "postgres", settings={"wal_keep_size": "256MB", **settings})
        self.ever = [self.server]
        self._folder = folder
        self._replicas = []

    def add_replica(self):
        self._replicas.append(Replica(self.server, self._folder / f"postgres-{len(self._replicas)}"))
        return self._replicas[-1]

    def fail_over_to(self, replica):
        self.server.kill()
        shutil.rmtree(self.server.data)
        self.server = replica.server
        self.ever.append(self.server)
        assert query(self.server.admin_url, "SELECT pg_promote(wait_seconds => 240)")[0][0]

    def close(self):
        self.server.kill()
        for each in self._replicas:
            each.close()
