import pytest

from ingester.model.messages import gist, plain

FRAMES = (
    'Traceback (most recent call last):\n  File "/srv/load.py", line 3, in <module>\n    load()\n    ^^^^^^\n'
)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("", ""),
        ("\n  division by zero\n", "division by zero"),
        (f"{FRAMES}KeyError: 'phone'\n", "KeyError: 'phone'"),
        (f"Task failed\n{FRAMES}KeyError: 'a'\n\nDuring handling:\n\n{FRAMES}OSError: b", "OSError: b"),
        (f"{FRAMES}UndefinedTable: no table\nLINE 1: SELECT\n        ^", "UndefinedTable: no table"),
        (FRAMES, 'Traceback (most recent call last): File "/srv/load.py", line 3, in <module>'),
        (
            f"{FRAMES}Py4JJavaError: An error occurred while calling o7.save.\n: java.io.IOException: full\n"
            "\tat a.B.c(B.java:1)",
            "Py4JJavaError: An error occurred while calling o7.save.: java.io.IOException: full",
        ),
        (
            "a.Failure: no score\n\tat a.B.c(B.java:1)\nCaused by: a.B\nCaused by: a.C: why",
            "a.Failure: no score Caused by: a.C: why",
        ),
        ("a.Failure: a.C: why\n\tat a.B.c(B.java:1)\nCaused by: a.C: why", "a.Failure: a.C: why"),
        ("a.Failure:\n\tat a.B.c(B.java:1)", "a.Failure"),
        (
            'Database Error in model a (models/a.sql)\n  column "phone" does not exist\n  LINE 12: select',
            'Database Error in model a (models/a.sql): column "phone" does not exist',
        ),
        (
            "\x1b[0m\x1b[1;31mno\x1b(B\x1b[m\tsuch \x1b]8;;x\x07file\x1b]8;;\x1b\\\0\u202e\r\nmore",
            "no such file",
        ),
    ],
)
def test_the_gist_is_the_line_that_says_what_went_wrong(message, expected):
    assert gist(message) == expected


def test_a_long_line_keeps_both_ends():
    line = gist(f"Job aborted: {'task failed, ' * 100_000}no score for FR")
    assert len(line) == 300
    assert line.startswith("Job aborted") and line.endswith("no score for FR")


def test_plain_text_keeps_its_lines_and_tabs():
    assert plain("\x1b[31ma\x1b[0m\r\n\tb\x07") == "a\n\tb"
