"""A file's text as UTF-8, whatever its compression and its Unicode encoding."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator

from ingester.files.messages import Unreadable

CHUNK = 2**18
_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {  # no text starts like one of these
    "a zip archive": rb"PK\x03\x04",
    "a tar archive": rb"[^\n]{257}ustar(?:\x0000|  \0)",
    "compressed with bzip2": rb"BZh[1-9]1AY&SY",
    "compressed with xz": rb"\xfd7zX",
    "compressed with zstd": rb"\x28\xb5\x2f\xfd",
    "a Parquet file": rb"PAR1\x15",
    "an Avro container": rb"Obj\x01",
}


def text_chunks(file: io.BufferedReader, *, translate_newlines: bool = True) -> Iterator[bytes]:
    """Each line as it arrives, a long one in pieces. Raises Unreadable after what could be read."""
    try:
        stream = gzip.GzipFile(fileobj=file) if _GZIP.startswith(file.peek(2)[:2]) else file
        head = stream.peek(512)
        for name, signature in _OTHER_FORMATS.items():
            if re.match(signature, head):
                raise Unreadable(f"this is {name}; only JSON text and gzip are read")
        encoding = json.detect_encoding(head)
        # What is no character passes through, for validation to judge with the one event that holds it.
        errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
        with io.TextIOWrapper(stream, encoding, errors, None if translate_newlines else "\n") as text:
            while chunk := text.readline(CHUNK):
                yield chunk.encode(errors=errors)
    except UnicodeDecodeError as error:
        detail = f"the rest is not read, as it is not all {error.encoding.upper()}; save it as JSON in UTF-8"
        raise Unreadable(detail) from error
    except EOFError as error:
        raise Unreadable("the gzip data is cut short; the rest of the file is missing") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise Unreadable("the gzip data is damaged; what came before may be too") from error
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror or error}") from error
