import gzip
import json
import os
import tarfile
import threading
import zipfile

import pytest

from ingester.files import Fault, Place, Sources
from ingester.observability.errors import UserError

LINES = ['{"name":"größe 🚚\u2028"}', "", '{"n":2}']
EXPECTED = [(1, LINES[0].encode()), (3, LINES[2].encode())]


def read(*paths):
    return list(Sources(paths).read(2**20))


def saved(folder, data, name="events.jsonl"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_encoding_gives_the_same_utf8(tmp_path, encoding, bom, line_end, pack):
    data = pack((bom + line_end.join(LINES)).encode(encoding))
    assert [(each.place.line, each.data) for each in read(saved(tmp_path, data))] == EXPECTED


def test_gzip_files_that_were_joined_are_read_through(tmp_path):
    found = read(saved(tmp_path, gzip.compress(b'{"n":1}\n') + gzip.compress(b'{"n":2}\n')))
    assert [each.data for each in found] == [b'{"n":1}', b'{"n":2}']


def test_a_truncated_gzip_gives_what_it_holds_then_a_fault_and_the_next_file_is_read(tmp_path):
    lines = [json.dumps({"n": n}).encode() for n in range(5000)]
    packed = gzip.compress(b"\n".join(lines))
    cut = saved(tmp_path, packed[: len(packed) // 2], "cut.gz")
    *whole, _perhaps_partial, fault, last = read(cut, saved(tmp_path, b"{}"))
    assert len(whole) > 2000
    assert [each.data for each in whole] == lines[: len(whole)]
    assert (fault.place.file, fault.reason) == (str(cut), "unreadable")
    assert "cut short" in fault.detail
    assert last.data == b"{}"


def test_a_gzip_with_a_wrong_checksum_is_a_fault(tmp_path):
    _, fault = read(saved(tmp_path, gzip.compress(b'{"n":1}\n')[:-8] + bytes(8)))
    assert "damaged" in fault.detail


@pytest.mark.parametrize(
    "data",
    ["{}\n".encode("utf-16") + b"{", "{}\n".encode("utf-32") + b"\1" * 8, b'\0\0\0\0\7{"confluent":1}'],
)
def test_what_is_not_text_is_a_fault_that_names_the_fix(tmp_path, data):
    fault = read(saved(tmp_path, data))[-1]
    assert fault.reason == "unreadable"
    assert fault.detail.endswith("save it as JSON in UTF-8")


def test_another_format_is_named(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "events.zip", "w") as archive:
        archive.writestr("events.jsonl", "{}\n")
    detail = "this is a zip archive; only JSON text and gzip are read"
    assert read(path) == [Fault(Place(str(path)), "unreadable", detail)]


def test_a_folder_gives_its_event_files_in_order_and_notes_the_others(tmp_path):
    for name in ["b.JSON", "a.ndjson", "day/c.jsonl.gz", "notes.md", ".hidden.json", ".git/d.json"]:
        saved(tmp_path, b"{}", name)
    sources = Sources([tmp_path])
    names = [each.place.file.removeprefix(f"{tmp_path}/") for each in sources.read(100)]
    assert names == ["a.ndjson", "b.JSON", "day/c.jsonl.gz"]
    assert sources.skipped == [tmp_path / "notes.md"]
    assert sources.bytes_read == sources.size == 6


def test_a_file_that_cannot_be_opened_costs_only_itself(tmp_path):
    (tmp_path / "a.json").symlink_to("gone")
    saved(tmp_path, b"{}", "b.json")
    fault, message = read(tmp_path)
    assert (fault.place, fault.detail) == (
        Place(str(tmp_path / "a.json")),
        "cannot be read: No such file or directory",
    )
    assert message.data == b"{}"


def test_a_wrong_name_or_a_folder_without_events_is_refused_at_once(tmp_path):
    with pytest.raises(UserError, match=r"cannot read .*typo\.json: No such file"):
        Sources([tmp_path / "typo.json"])
    with pytest.raises(UserError, match=r"holds no \.json"):
        Sources([tmp_path])


def test_a_pipe_is_read_though_its_size_is_unknown(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    sources = Sources([pipe])
    threading.Thread(target=pipe.write_bytes, args=[gzip.compress(b"{}\n")], daemon=True).start()
    assert sources.size is None
    assert [each.data for each in sources.read(100)] == [b"{}"]


@pytest.mark.parametrize("kind", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_tar_archive_is_named(tmp_path, kind):
    with tarfile.open(path := tmp_path / "events.tgz", "w:gz", format=kind) as archive:
        archive.add(saved(tmp_path, b"{}\n"), "events.jsonl")
    assert [each.detail[:21] for each in read(path)] == ["this is a tar archive"]


@pytest.mark.parametrize(
    "first",
    [
        b'{"name":"'.ljust(256, b"x") + b'mustar d"}',  # tar's mark, at tar's offset
        b"PAR1 was exported",
        b"BZh9 too",
        b'{"latin-1":"\xe9"}',
    ],
)
def test_no_first_line_makes_text_pass_for_something_else(tmp_path, first):
    assert [each.data for each in read(saved(tmp_path, first + b"\n{}\n"))] == [first, b"{}"]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_raw_lines_keep_every_byte(tmp_path, line_end):
    lines = [b" {} \t", b'{"a":\r1}', b"\xef\xbb\xbf{}", b"\xff\0 ", b"x" * 20, b"x" * 21, b" ", b"last "]
    found = list(Sources([saved(tmp_path, line_end.join(lines))]).read(20, raw=True))
    assert [each[1] for each in found] == [*lines[:5], "too_large", b"last "]
    assert [each.place.line for each in found] == [1, 2, 3, 4, 5, 6, 8]


def test_raw_lines_may_end_in_cr_alone_and_be_utf16(tmp_path):
    found = Sources([saved(tmp_path, "é \rb\r".encode("utf-16"))]).read(20, raw=True)
    assert [each.data.decode() for each in found] == ["é ", "b"]
