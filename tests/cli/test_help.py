import re

import pytest
from typer.testing import CliRunner

from ingester.cli import app
from tests.docs.commands import commands


def help_of(name):
    result = CliRunner().invoke(app, [*name.split()[1:], "--help"], prog_name="ingester")
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.parametrize("name", commands())
def test_help_shows_no_python_type_and_cuts_no_summary_short(name):
    assert (
        re.findall(
            r"<(?:bool|str|int|float|path|list|uuid|datetime).*|\w\.\.\.\n +[a-z]+  .*", help_of(name), re.I
        )
        == []
    )


def test_help_says_what_to_type():
    text = " ".join(help_of("ingester send").split())
    assert "Usage: ingester send [OPTIONS] [FILE]... " in text
    assert "--raw Publish each line" in text
    assert "[default: openlineage]" in text


@pytest.mark.parametrize(
    "name",
    [name for name, command in commands().items() if "--kafka" in str([p.opts for p in command.params])],
)
def test_a_command_that_reaches_kafka_takes_every_way_of_signing_in(name):
    assert "--msk-region" in help_of(name)
