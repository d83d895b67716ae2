"""Writes the reference of all commands from their own help."""

import re

from typer import Context
from typer.main import get_command

from ingester.cli import app
from ingester.settings import Settings

HEAD = """# Commands

<!-- Generated from the commands' help by `make docs`. -->

Results go to standard output, and logs and progress to standard error. The exit status is 0 for success,
1 for a problem that the output names, 2 for a wrong command line, 3 when a `--check` cannot tell,
and 70 for a bug.

A `TIME` is a date or an ISO 8601 time, in UTC unless it has an offset. An `AGE` is such as `12h` or `7d`.
A command that has [settings](settings.md) takes each as a flag, and takes `--topology`.
"""


def commands(name="ingester", command=None):
    """Every command and group, by what one types for it."""
    found = {name: (command := command or get_command(app))}
    for word, child in getattr(command, "commands", {}).items():
        found |= commands(f"{name} {word}", child)
    return found


def markdown():
    leaves = {
        name: each
        for name, each in commands().items()
        if getattr(each, "invoke_without_command", True) and not each.hidden
    }
    index = [
        f"| [`{name}`](#{name.replace(' ', '-')}) | {_cell(each.short_help)} |"
        for name, each in leaves.items()
    ]
    parts = [HEAD.strip(), "\n".join(["| Command | Does |", "|---|---|", *index])]
    for name, command in leaves.items():
        parts += _section(name, command)
    return "\n\n".join(parts) + "\n"


def _section(name, command):
    context = Context(command, info_name=name)
    has_settings = any(each.name == "topology" for each in command.params)
    settings = [each for each in command.params if has_settings and each.name in Settings.model_fields]
    own = [each for each in command.params if each not in settings and each.name != "topology"]
    records = filter(None, (each.get_help_record(context) for each in own))
    rows = [f"| `{_cell(term)}` | {_cell(about)} |" for term, about in records]
    usage = " ".join([name, *command.collect_usage_pieces(context)])
    parts = [
        f"## `{name}`",
        f"```text\n{usage}\n```",
        re.sub(r"(?<!\n)\n(?!\n) *", " ", command.help.strip()),
    ]
    if rows:
        parts.append("\n".join(["| Argument | Meaning |", "|---|---|", *rows]))
    if settings:
        parts.append(f"Settings: {', '.join(f'`{each.opts[0]}`' for each in settings)}.")
    return parts


def _cell(text):
    text = re.sub(r"(\d+)<=x<=21474836\d\d|x>=(\d+)", r"\1\2 or more", text)
    text = re.sub(r"(\d+)<=x<=(\d+)", r"\1 to \2", text)
    return " ".join(text.split()).replace("|", "\\|")
