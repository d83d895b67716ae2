"""Seeded damage to files of every form, from their bytes to the end of `check`."""

import gzip
import json
import random

import pytest

from ingester.files import Message, Sources, text
from ingester.operations.check import check_files
from ingester.operations.scan import FileScan
from ingester.settings.parsing import ParsingSettings
from tests.files.test_split import FORMS, WITHOUT_LAYOUT
from tests.support.events import dataset, run_event

EVENTS = [run_event(run=n, inputs=[dataset(f'é🚚 \\ "}}]{{[", {n}')]) for n in range(1, 5)]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]
NOISE = [
    *(bytes([each]) for each in b'{}[]",:\\\n\r \0\xff\x1f'),
    b"\xef\xbb\xbf",
    b'{"events":[',
    b"]}",
    b"[" * 300,
]
CASES = 150


def sound_file(chance):
    write, join = chance.choice([*FORMS.values(), *WITHOUT_LAYOUT.values()])
    written = join([write(event) for event in EVENTS]).replace("\n", chance.choice(["\n", "\r\n", "\r"]))
    return written.removeprefix("\ufeff").removeprefix("\x1e").encode(chance.choice(ENCODINGS))


def damaged(data, chance):
    for _ in range(chance.randint(1, 4)):
        at = chance.choice([0, chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)])
        inserted = chance.choice([b"", chance.choice(NOISE), chance.randbytes(3), data[at : at + 40]])
        data = data[:at] + inserted + data[at + chance.choice([0, 0, 1, 2, 50, len(data)]) :]
    return data


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "events").write_bytes(data)
        return Sources([tmp_path / "events"])

    return save


@pytest.mark.parametrize("seed", range(2))
def test_a_sound_file_gives_its_events_in_any_form_and_any_pieces(seed, saved, monkeypatch):
    chance = random.Random(seed)
    for _ in range(CASES):
        monkeypatch.setattr(text, "CHUNK", chance.randint(5, 500))
        data = chance.choice([bytes, gzip.compress])(sound_file(chance))
        assert [json.loads(each.data) for each in saved(data).read(2**20)] == EVENTS, data


@pytest.mark.parametrize("seed", range(4))
def test_damage_is_never_a_crash_and_a_file_that_passes_has_lost_no_run_id(seed, saved):
    chance, passed = random.Random(seed), 0
    for _ in range(CASES):
        plain = damaged(sound_file(chance), chance)
        data = chance.choice(
            [plain, plain, gzip.compress(plain), damaged(gzip.compress(plain, mtime=0), chance)]
        )
        faults, rules = [], ParsingSettings(max_event_bytes=chance.choice([200, 2**20, 2**20]))
        report = check_files(rules, FileScan(saved(data), faults.append, lambda _: None))
        assert "internal_error" not in {each.reason for each in faults}, data
        assert report.bad == len(faults)
        if not faults and data == plain:
            passed += 1
            read = b"".join(each.data for each in saved(data).read(2**20))
            assert read.count(b'"runId"') >= plain.count(b'"runId"'), data
    assert 0 < passed < CASES / 2


@pytest.mark.parametrize("seed", range(2))
def test_raw_lines_are_the_files_own(seed, saved, monkeypatch):
    chance = random.Random(seed)
    for _ in range(CASES):
        monkeypatch.setattr(text, "CHUNK", chance.randint(5, 50))
        data = b"first\n" + b"".join(chance.choices([*NOISE, b"\n", b"\r\n", b"text"], k=30)) + b"\n"
        lines = [line.removesuffix(b"\r") for line in data.split(b"\n")]
        found = [
            (each.place.line, isinstance(each, Message) and each.data)
            for each in saved(data).read(200, raw=True)
        ]
        assert found == [(n, len(line) <= 200 and line) for n, line in enumerate(lines, 1) if line.strip()], (
            data
        )
