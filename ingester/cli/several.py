"""Lets a repeatable flag take several values at once, as in `--read a b`."""

from typing import Any

from typer.core import TyperCommand


def several_after(flag: str) -> type[TyperCommand]:
    """A command class. The flag's values reach to the next flag, so arguments go before it."""

    class Command(TyperCommand):
        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            spread: list[str] = []
            for word in args:
                if spread[-2:-1] == [flag] and not word.startswith("-"):
                    spread.append(flag)
                spread.append(word)
            return super().parse_args(ctx, spread)

    return Command
