import gzip
import json
import os
import pty
import subprocess

from tests.support.events import dataset, encode, job_event, run_event
from tests.support.rig import COMMAND, environment_with, run_command

NAMELESS = run_event(inputs=[{"namespace": "warehouse"}])
NO_OFFSET = run_event(time="2025-03-04T10:00:00")


def lines(*events):
    return b"\n".join(map(encode, events))


def test_bad_lines_are_reported_with_file_line_and_path_and_the_rest_go_on(tmp_path):
    path = tmp_path / "[red]\x1b.jsonl"
    path.write_bytes(lines(run_event(), b'{"eventTime": ', b"", NAMELESS, NO_OFFSET, NO_OFFSET))
    result = run_command("check", path)
    shown = f"{tmp_path}/[red]\\x1b.jsonl"
    first, second, warning, last = result.stdout.splitlines()
    assert first.startswith(f"{shown}:2: $ is not JSON")
    assert second == f"{shown}:4: $.inputs[0].name is missing (missing_name)"
    assert warning == f"warning: time_without_offset in 2 events, first at {shown}:5: $.eventTime"
    assert last == "3 valid events, 2 bad."
    assert "\x1b" not in result.stdout
    assert (result.returncode, result.stderr) == (1, "")


def test_json_gives_counts_warnings_by_code_and_the_very_line_of_a_syntax_error(tmp_path):
    text = json.dumps([NO_OFFSET, job_event(), NAMELESS, run_event(job="typo"), NO_OFFSET], indent=2)
    text = text.replace('"typo"', "typo")
    (tmp_path / "events.json.gz").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode("utf-16")))
    (tmp_path / "notes.txt").touch()
    result = run_command("check", "--json", tmp_path)
    report = json.loads(result.stdout)
    assert (report["valid"], report["bad"], report["kinds"]) == (3, 2, {"run": 2, "job": 1})
    assert [(each["events"], each["line"]) for each in report["warnings"]] == [(2, 2)]
    nameless, typo = report["errors"]
    assert nameless["detail"] == "$[2].inputs[0].name is missing"
    assert (typo["reason"], typo["line"]) == ("not_json", text[: text.index("typo")].count("\n") + 1)
    assert "notes.txt" in result.stderr
    assert result.returncode == 1


def test_standard_input_is_read_under_the_rules_that_are_set():
    lenient = run_command("check", input=json.dumps(NO_OFFSET))
    assert (lenient.returncode, lenient.stdout.splitlines()[-1]) == (0, "1 valid event, 0 bad.")
    strict = run_command("check", "-", "--validation", "strict", input=json.dumps(NO_OFFSET))
    assert strict.returncode == 1
    assert strict.stdout.startswith("<stdin>:1: $.eventTime")


def test_empty_input_is_pointed_out():
    result = run_command("check", input="\n")
    assert (result.returncode, result.stderr) == (0, "warning: the input is empty\n")


def test_a_terminal_gets_a_progress_bar_and_the_results_stay_on_stdout(tmp_path):
    (path := tmp_path / "events.jsonl").write_bytes(lines(run_event(), NAMELESS))
    ours, theirs = pty.openpty()
    environment = environment_with() | {"TERM": "xterm"}
    result = subprocess.run([*COMMAND, "check", path], stdout=subprocess.PIPE, stderr=theirs, env=environment)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        assert b"Checking" in terminal.read(4096)
    assert len(result.stdout.splitlines()) == 2


def test_a_warning_names_its_field(tmp_path):
    odd = run_event(outputs=[dataset("t", outputFacets={"my facet": {"_schemaURL": "no uri"}})])
    for event, expected in [
        (run_event(producer="my script"), {"invalid_uri": "$.producer"}),
        (
            odd,
            {
                "invalid_uri": '$.outputs[0].outputFacets["my facet"]._schemaURL',
                "facet_missing_producer": '$.outputs[0].outputFacets["my facet"]._producer',
            },
        ),
    ]:
        (tmp_path / "event.json").write_text(json.dumps(event))
        warnings = json.loads(run_command("check", "--json", tmp_path).stdout)["warnings"]
        assert {each["code"]: each["path"] for each in warnings} == expected
