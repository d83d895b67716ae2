"""The machine's certificate authorities, in the form that Java reads."""

import hashlib
import ssl
import struct

PASSWORD = "changeit"  # Java's customary one; the store holds only public certificates


def trust_store() -> bytes | None:
    """A JKS file of the authorities that Python trusts here, or None if it cannot list them.

    `keytool` imports one certificate a run, which would take a minute for a usual bundle.
    """
    certificates = ssl.create_default_context().get_ca_certs(binary_form=True)
    if not certificates:
        return None
    body = struct.pack(">III", 0xFEEDFEED, 2, len(certificates))  # magic, version, entries
    for number, der in enumerate(certificates):
        body += struct.pack(">I", 2) + _text(f"ca-{number}") + struct.pack(">Q", 0)  # kind, alias, date
        body += _text("X.509") + struct.pack(">I", len(der)) + der
    salt = PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite"  # fixed by the format
    return body + hashlib.sha1(salt + body, usedforsecurity=False).digest()


def _text(text: str) -> bytes:
    return struct.pack(">H", len(text)) + text.encode("ascii")
