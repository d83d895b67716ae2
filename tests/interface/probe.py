"""`python probe.py OUT ARGUMENT...` runs `ingester`, and writes what it offered to OUT as it exits.

It runs inside any release, so it imports only what they all have.
"""

import atexit
import json
import sys
from pathlib import Path

from aiohttp import web
from prometheus_client import REGISTRY
from typer.main import get_command

import ingester
from ingester.cli import app, main
from ingester.settings import Settings

routes = {}


def commands(name, command):
    def kind(each):
        choices = [str(getattr(one, "value", one)) for one in each.type_descriptor.choices or ()]
        return {"switch" if each.is_flag else "value": dict.fromkeys(choices)} | (
            {"repeats": None} if each.multiple else {}
        )

    options = [each for each in command.params if each.param_type_name == "option"]
    yield (
        name,
        {
            "flags": {flag: kind(each) for each in options for flag in (*each.opts, *each.secondary_opts)},
            "arguments": [
                "one" if each.nargs == 1 else "many" for each in command.params if each not in options
            ],
            "required": " ".join(
                sorted(
                    each.opts[0] if each in options else "argument"
                    for each in command.params
                    if each.required
                )
            ),
        },
    )
    for word, child in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {word}", child)


def metrics():
    """A family with labels and no series yet shows its labels nowhere but in a private attribute."""
    for collector in REGISTRY._collector_to_names:
        for family in collector.collect():
            if family.name.startswith("ingester_"):
                labels = {
                    *getattr(collector, "_labelnames", ()),
                    *(name for each in family.samples for name in each.labels),
                }
                outcomes = {each.labels.get("outcome") for each in family.samples} - {None}
                yield (
                    family.name,
                    {
                        "type": family.type,
                        "labels": dict.fromkeys(
                            [*labels - {"le"}, *(f"outcome={each}" for each in outcomes)]
                        ),
                    },
                )


def note_routes(runner, application, *arguments, start=web.AppRunner.__init__, **options):
    routes.update({f"{each.method} {each.resource.canonical}": None for each in application.router.routes()})
    start(runner, application, *arguments, **options)


def report(path):
    found = {
        "package": ingester.__file__,
        "commands": dict(commands("ingester", get_command(app))),
        "settings": Settings.model_json_schema(),
        "routes": routes,
        "metrics": dict(metrics()),
    }
    path.write_text(json.dumps(found))


if __name__ == "__main__":
    web.AppRunner.__init__ = note_routes
    atexit.register(report, Path(sys.argv.pop(1)))
    main()
