"""A real S3 server, SeaweedFS, on loopback. It has an Iceberg REST catalog too."""

import json
import os
import secrets
import subprocess
from contextlib import contextmanager, suppress

from pyarrow.fs import AwsStandardS3RetryStrategy, S3FileSystem

from ingester.local.process import Child
from ingester.local.programs import find_program
from ingester.local.server import HOST, free_port, is_free
from tests.support.servers import skip_if_unavailable
from tests.support.waiting import wait_until

BUCKET, TABLES, REGION = "lake", "tables", "us-east-1"  # the second is that of the REST catalog
_PORTS = ("master", "volume", "filer", "s3")


class S3:
    def __init__(self, folder):
        self.key, self.secret = secrets.token_hex(8), secrets.token_hex(16)
        ports = set()
        while len(ports) < 2 * len(_PORTS) + 1:
            ports.add(free_port())
        names = [*(f"{each}.port{kind}" for each in _PORTS for kind in ("", ".grpc")), "s3.port.iceberg"]
        self._ports, self._folder = dict(zip(names, ports, strict=True)), folder
        self._child = None
        self.port = self._ports["s3.port"]
        self.catalog_url = f"http://{HOST}:{self._ports['s3.port.iceberg']}"

    def start(self):
        with skip_if_unavailable():
            weed = find_program("weed", "seaweedfs=4")
        credentials = [{"accessKey": self.key, "secretKey": self.secret}]
        identity = {
            "name": "tests",
            "credentials": credentials,
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (self._folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = self._ports | {
            "dir": self._folder,
            "ip": HOST,
            "ip.bind": HOST,
            "s3.config": self._folder / "s3.json",
            "master.peers": "none",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 100,
        }
        command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        self._child = Child(
            command, self._folder / "server.log", cwd=self._folder, env=os.environ | self.environment()
        )
        wait_until(lambda: not is_free(self.port) and self._takes_writes(), "SeaweedFS", 120)
        shell = [
            f"-{each}={HOST}:{self._ports[f'{each}.port']}.{self._ports[f'{each}.port.grpc']}"
            for each in ("master", "filer")
        ]
        made = subprocess.run(
            [weed, "shell", *shell],
            input=f"s3tables.bucket -create -name {TABLES} -account 000000000000\n",
            env=os.environ | self.environment(),
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert f"bucket/{TABLES}" in made.stdout, made

    def kill(self):
        if self._child:
            self._child.end()

    def environment(self):
        """For the signers of requests, which must look nowhere else."""
        return {
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def rest_catalog(self):
        signing = {"rest.sigv4-enabled": "true", "rest.signing-region": REGION, "rest.signing-name": "s3"}
        where = {"type": "rest", "uri": self.catalog_url, "warehouse": f"s3://{TABLES}/", "prefix": TABLES}
        return where | signing | self.properties()

    def properties(self, port=None):
        """As pyiceberg and Iceberg's Java library both name them."""
        return {
            "s3.endpoint": f"http://{HOST}:{port or self.port}",
            "s3.access-key-id": self.key,
            "s3.secret-access-key": self.secret,
            "s3.region": REGION,
        }

    def client(self):
        return S3FileSystem(
            access_key=self.key,
            secret_key=self.secret,
            region=REGION,
            endpoint_override=f"http://{HOST}:{self.port}",
            allow_bucket_creation=True,
            retry_strategy=AwsStandardS3RetryStrategy(1),
        )

    def _takes_writes(self):
        with suppress(OSError):
            self.client().create_dir(BUCKET)
            with self.client().open_output_stream(f"{BUCKET}/ready") as file:
                file.write(b"ready")
            return True
        return False


@contextmanager
def running_s3(folder):
    server = S3(folder)
    try:
        server.start()
        yield server
    finally:
        server.kill()
