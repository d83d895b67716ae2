"""No command lets users' text drive a terminal, and what is exported still means the same."""

import json
import os
import pty
import re
import subprocess
import sys
import tty
from contextlib import suppress

import pytest

from ingester.model.events import Message
from ingester.model.letters import Letter
from tests.parsing.reading import accepted
from tests.support.events import at, dataset, encode, facet, run_event, run_id
from tests.support.rig import COMMAND, environment_with

CONTROLS = "\x1b]0;title\x07\x1b[2J\x08\r\x7f\x9b31m\x9d\u202e\u2066\u200f\u2028\U000e0041"
NAME = f"rye{CONTROLS}é表"
OUR_STYLES = re.compile(r"\x1b\[(?:[\d;]*m|\?25[hl]|2K|1A)|\r(?=\x1b)")

# One process for all, which spares each a second of imports.
IN_TURN = """
import contextlib, json, sys
from ingester.cli import main
for sys.argv[1:] in json.loads(sys.argv[1]):
    with contextlib.suppress(SystemExit):
        main()
    print("<end>", flush=True)
"""


def event(number=1, kind="FAIL", column="a"):
    source = {"namespace": NAME, "name": f"in {NAME}"}
    facets = {
        "schema": facet(fields=[{"name": column + NAME, "type": NAME, "description": NAME}]),
        "documentation": facet(description=NAME),
        "ownership": facet(owners=[{"name": NAME}]),
        "version": facet(datasetVersion=NAME),
        "columnLineage": facet(fields={column + NAME: {"inputFields": [source | {"field": NAME}]}}),
    }
    return run_event(
        kind,
        run=number,
        time=at(number),
        job=f"job {NAME}",
        namespace=NAME,
        run_facets={"errorMessage": facet(message=NAME)},
        job_facets={"documentation": facet(description=NAME)},
        inputs=[source],
        outputs=[dataset(f"out {NAME}", NAME, facets=facets)],
    )


def unescaped(sent):
    return json.dumps(sent, ensure_ascii=False).encode()


def on_terminal(*commands, **settings):
    """All that a real terminal gets from each one's stdout and stderr, less our colours and progress bars."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    environment = environment_with(**settings) | {"TERM": "xterm", "PYTHONUTF8": "1"}
    shown = b""
    with subprocess.Popen(
        [sys.executable, "-c", IN_TURN, json.dumps(commands)], stdout=theirs, stderr=theirs, env=environment
    ):
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):  # which is how Linux ends it
            while chunk := terminal.read(65536):
                shown += chunk
    return OUR_STYLES.sub("", shown.decode()).split("<end>\n")[:-1]


def piped(arguments, **settings):
    command = [*COMMAND, *arguments]
    return subprocess.run(command, env=environment_with(**settings), capture_output=True, check=True).stdout


def controls_in(text):
    return {c for c in text if not c.isprintable() and c != "\n"}


async def write_letters(store, *values):
    headers = [(NAME, NAME.encode())]
    messages = [Message("a.events", 0, at, NAME.encode(), value, headers) for at, value in enumerate(values)]
    letters = [Letter("not_json", NAME, each, each.value) for each in messages]
    await store.writer.write_letters(letters)
    return [each.id[:8] for each in letters]


async def test_no_command_writes_a_control_character(store, database_url, tmp_path):
    await store.write(event(1, "COMPLETE"), event(2, "COMPLETE", "b"), event(3))
    letter, _ = await write_letters(store, NAME.encode() + b"\x9b\xff", unescaped(event()))
    (events := tmp_path / f"{NAME}.jsonl").write_bytes(encode(event() | {"eventType": NAME}))
    (rules := tmp_path / "rules.toml").write_text(f"{json.dumps(NAME[:-3], ensure_ascii=True)} = 1")
    with_json = [
        *(["lineage", "out rye"], ["search", "rye"], ["show", "out rye"], ["show", "job rye"]),
        *(["show", run_id(3)], ["failures", "--since", "9999d"], ["changes", "--since", "9999d"]),
        *(["dlq", "list"], ["dlq", "show", letter], ["check", str(events)]),
    ]
    commands = [
        *with_json,
        *([*each, "--json"] for each in with_json),
        *(["lineage", "out rye", "--format", format] for format in ("dot", "mermaid")),
        *(["export"], ["dlq", "export"], ["show", "rye"], ["lineage", "rye"], ["dlq", "show", NAME]),
        *(
            ["names", "apply", str(rules)],
            [NAME],
            [f"--{NAME}"],
            ["search", f"--{NAME}"],
            ["search", "a", NAME],
        ),
        ["search", "a", "--topology", NAME],
    ]

    outputs = on_terminal(*commands, database_url=database_url)

    shown = dict(zip(map(ascii, commands), outputs, strict=True))
    assert {command: controls_in(text) for command, text in shown.items() if controls_in(text)} == {}
    assert [command for command, text in shown.items() if "rye" not in text] == []


@pytest.mark.parametrize("command", [["export"], ["dlq", "export"]], ids=" ".join)
async def test_exported_json_is_the_same_event_with_no_control_character(store, database_url, command):
    """A pipe may end in a terminal too, as in `ingester export | head`."""
    await store.write(event())
    await write_letters(store, unescaped(event()).replace(b", ", b",\r\n\t"))

    through_pipe = piped(command, database_url=database_url)
    shown = on_terminal(command, database_url=database_url)[0].splitlines()[0]

    assert controls_in(through_pipe.decode()) == set()
    assert "é表".encode() in through_pipe
    assert accepted(through_pipe).id == accepted(shown.encode()).id == accepted(event()).id


async def test_a_pipe_gets_the_bytes_of_a_letter_that_is_no_json(store, database_url):
    await write_letters(store, broken := b'{"a": "\x1b[2J\xc2\x9b\xff\\\xc2\x9b')

    assert piped(["dlq", "export"], database_url=database_url) == broken + b"\n"
