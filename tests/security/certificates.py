"""Certificate authorities that last for one test run."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from ingester.local.programs import find_program

_NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2")


class Pair(NamedTuple):
    certificate: Path
    key: Path


class Authority:
    def __init__(self, folder, name):
        self._folder, self._name = folder, name
        self._own = self._make(name, "basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign")
        self.certificate = self._own.certificate

    def issue(self, name, address="127.0.0.1"):
        signer = ("-CA", self._own.certificate, "-CAkey", self._own.key)
        return self._make(name, f"subjectAltName=IP:{address}", signer=signer)

    def _make(self, name, *extensions, signer=()):
        pair = Pair(self._folder / f"{self._name}-{name}.crt", self._folder / f"{self._name}-{name}.key")
        openssl = find_program("openssl", "openssl", accept=_is_openssl_3)
        command = [
            openssl,
            "req",
            "-x509",
            "-config",
            "/dev/null",
            *_NEW_KEY,
            "-subj",
            f"/CN={name}",
            *signer,
        ]
        command += [f"-addext={each}" for each in extensions]
        subprocess.run(
            [*command, "-out", pair.certificate, "-keyout", pair.key], check=True, capture_output=True
        )
        return pair


def _is_openssl_3(program):
    return subprocess.run([program, "version"], capture_output=True).stdout.startswith(b"OpenSSL 3")
