import os
from concurrent.futures import ThreadPoolExecutor

import typer
from typer.testing import CliRunner

from ingester import cli
from ingester.observability.errors import UserError
from tests.support.events import dataset, facet, job_event
from tests.support.rig import environment_with

HOSTILE = [
    "\x1b[2J\x1b]0;title\x07", "\x9b31m", "[bold red]x[/]", "[/nope]", ":smile:", "a\nb\r", "\u202egnp.exe",
    '"]; n0 --> n9["', '"] n0 -> n9 [label="', "ends in \\", "\\N \\l \\n", "<script>x()</script>",
    "<b>b</b><br>", "&amp; &#65; #quot; #35;", "`**bold**`", "__init__", "_a_ *b* ~~c~~", "- item", "1. item",
    "# title", "%%{init: {'theme': 'dark'}}%%", "%% note", "end", "direction TB", "a|b", "$$x^2$$",
    "fa:fa-user", "https://a.example/b_c", "www.a.example", "a@b.example", "style x:#f;", "{a|b}", "é 表 🙂",
    "\ufb02°°60¶ß",
]  # fmt: skip

# Typer builds every command of an app on each call, which would be most of these tests' time.
app = typer.Typer()
app.registered_commands = [
    each
    for each in cli.app.registered_commands
    if each.callback.__name__ in ("lineage", "impact", "search", "export", "show", "failures", "changes")
]
app.registered_groups = [
    each for each in cli.app.registered_groups if each.name in ("names", "annotations", "incidents")
]


def invoke(database_url, *arguments):
    """Runs it in this process, on a thread with no event loop. A UserError is the result's `exception`."""
    environment = dict.fromkeys(os.environ) | environment_with(database_url=database_url)
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(CliRunner().invoke, app, arguments, env=environment).result()
    if result.exception and not isinstance(result.exception, UserError | SystemExit):
        raise result.exception
    return result


def output(store, *arguments):
    result = invoke(store.settings.database_url.get_secret_value(), *arguments)
    assert result.exit_code == 0, (result.exception, result.stderr)
    return result.stdout


def refusal(store, *arguments):
    """All that it says of why."""
    result = invoke(store.settings.database_url.get_secret_value(), *arguments)
    assert result.exit_code != 0
    assert result.stdout == ""
    return f"{result.stderr}{result.exception}"


def feeds(source, target, job="j", time=None, **more):
    """Each end is a name or a dataset."""
    source, target = (dataset(end) if isinstance(end, str) else end for end in (source, target))
    return job_event(job, time, inputs=[source], outputs=[target], **more)


def feeds_column(source, target, job="j", **transformation):
    """Each end is a name and a field."""
    sent = {"namespace": "warehouse", "name": source[0], "field": source[1]}
    sent["transformations"] = [{"type": "DIRECT", "subtype": "IDENTITY"} | transformation]
    lineage = facet(fields={target[1]: {"inputFields": [sent]}})
    return job_event(job, outputs=[dataset(target[0], facets={"columnLineage": lineage})])
