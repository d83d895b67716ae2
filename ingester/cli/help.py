"""Words `--help` for a shell's users: Typer shows Python types, such as `<bool>` and `<list[Path]>`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from typer import TyperException
from typer.core import TyperArgument, TyperGroup, TyperOption

from ingester.cli.terminal import printable

_SETTINGS = (
    "--topology and the flags after it are settings. Each can also be given as a variable, "
    "such as INGESTER_TOPOLOGY, or in the topology file."
)
_PLACEHOLDERS = {"int": "N", "float": "NUMBER", "path": "PATH", "uuid": "ID"}


class Root(TyperGroup):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        _reword(self)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _printable_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _printable_errors():
            return super().invoke(ctx)


@contextmanager
def _printable_errors() -> Iterator[None]:
    """Typer quotes a wrong argument, such as a pasted name, with its direction marks."""
    try:
        yield
    except TyperException as error:
        error.message = "\n".join(map(printable, error.message.split("\n")))
        raise


def _reword(command: Any) -> None:
    command.short_help = " ".join((command.help or "").split()).partition(". ")[0].removesuffix(".") + "."
    for each in command.params:
        if isinstance(each, TyperArgument):
            each.metavar = (each.metavar or each.name.upper()).strip("[].")  # Typer adds its own
            each.display_type = lambda ctx: ""  # type: ignore[method-assign]
        if isinstance(each, TyperOption) and not (each.is_flag or each.metavar):
            each.metavar = _placeholder(each)
        if each.name == "topology":
            command.epilog = _SETTINGS
    for child in getattr(command, "commands", {}).values():
        _reword(child)


def _placeholder(option: TyperOption) -> str:
    if choices := option.type_descriptor.choices:
        return "|".join(str(getattr(each, "value", each)) for each in choices)
    kind = option.bare_type().lower().removeprefix("list[").removesuffix("]")
    return _PLACEHOLDERS.get(kind, "TEXT")
