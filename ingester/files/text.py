"""A file's text as UTF-8, whatever its compression and its Unicode encoding."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from itertools import chain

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
# Zeros that say nothing of the encoding: Confluent's prefix in a topic's dump, or a rotated log's hole.
_BINARY_PREFIX = re.compile(rb"\A(?:\0\0...(?=[{\[])|\0{4,})", re.DOTALL)


def text_chunks(file: io.BufferedReader, *, translate_newlines: bool = True) -> Iterator[bytes]:
    """Gives what has arrived, without waiting for more. Raises Unreadable after what could be read."""
    try:
        stream = gzip.GzipFile(fileobj=file) if _GZIP.startswith(file.peek(2)[:2]) else file
        head = stream.read(4) + stream.read1(CHUNK)
        for name, signature in _OTHER_FORMATS.items():
            if re.match(signature, head):
                raise Unreadable(f"this is {name}; only JSON text and gzip are read")
        encoding = json.detect_encoding(_BINARY_PREFIX.sub(b"", head))
        # What is no character passes through, for validation to judge with the one event that holds it.
        errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
        # The decoder of io.TextIOWrapper, whose own reads would wait for a slow pipe to fill them.
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        decode = io.IncrementalNewlineDecoder(decoder, translate_newlines).decode
        for chunk in chain([head], iter(lambda: stream.read1(CHUNK), b""), [b""]):
            yield decode(chunk, not chunk).encode(errors=errors)
    except UnicodeDecodeError as error:
        sound = error.object[: error.start].decode(error.encoding, errors)
        yield io.IncrementalNewlineDecoder(None, translate_newlines).decode(sound, True).encode(errors=errors)
        raise Unreadable(f"the text stops being {error.encoding.upper()} here") from error
    except EOFError as error:
        raise Unreadable("the gzip data is cut short; the rest of the file is missing") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise Unreadable("the gzip data is damaged; what came before may be too") from error
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror or error}") from error
