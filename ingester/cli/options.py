"""Gives a command a flag for each setting that it uses."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo

from ingester.observability.logs import configure_logging
from ingester.settings import Settings
from ingester.settings.loading import container_of, load_settings
from ingester.settings.parsing import ParsingSettings

KAFKA_CLIENT = ("brokers", "kafka", "msk_region", "startup_timeout")  # all that it takes to connect
KAFKA = (*KAFKA_CLIENT, "prefix", "topics")
NEW_TOPICS = ("create_topics", *(name for name in Settings.model_fields if name.startswith("topic_")))
DATABASE = ("database_url", "database_url_file", "database_password_file")
ARCHIVE = ("archive", "archive_namespace")
RULES = tuple(ParsingSettings.model_fields)
GATEWAY = tuple(name for name in Settings.model_fields if name.startswith("gateway_"))
SERVE = tuple(name for name in Settings.model_fields if name.startswith("serve_"))
API = tuple(name for name in Settings.model_fields if name.startswith("api_"))
EVERY_SETTING = tuple(
    name for name in Settings.model_fields if name not in ("agents", *ARCHIVE, *GATEWAY, *SERVE, *API)
)

AsJson = Annotated[bool, typer.Option("--json", help="Write JSON, for programs.")]

Command = Callable[..., None]
_TOPOLOGY = typer.Option(metavar="NAME|FILE", help="A built-in topology, or a TOML file of settings.")


def with_settings(*names: str) -> Callable[[Command], Command]:
    """The command takes `settings: Settings`; Typer sees flags in its place."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(*, topology: str | None, **arguments: Any) -> None:
            flags = {name: arguments.pop(name) for name in names}
            settings = load_settings(flags, os.environ, topology)
            configure_logging(settings.log_level)
            command(settings=settings, **arguments)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "settings"]
        flags = [_parameter("topology", Annotated[str | None, _TOPOLOGY])]
        flags += [_parameter(name, _flag(name, Settings.model_fields[name])) for name in names]
        run.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in (*own, *flags)}
        return run

    return decorate


def _parameter(name: str, annotation: object) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _flag(name: str, field: FieldInfo) -> object:
    """Values stay text here, so that one place checks them, wherever they came from."""
    kind = bool if field.annotation is bool else list[str] if container_of(name) else str
    default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
    shown = "" if default in (None, "", {}) else f"  [default: {str(default).lower()}]"
    option = typer.Option(
        help=f"{field.description}{shown}",
        show_default=False,
        metavar=None if kind is bool else "VALUE",
    )
    return Annotated[kind | None, option]
