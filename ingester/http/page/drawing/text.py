"""Fits names into a width, on a server that has no fonts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from itertools import accumulate, takewhile
from os.path import commonprefix

# Upper bounds for bold Helvetica and Arial, which the drawings ask for, in ems.
_WIDTHS = {"ijlI .,/'|\\": 0.28, "ftr()[]-:;!*`{}": 0.39, "w": 0.78, "mM%": 0.89, "W@": 0.98}
_SMALL, _CAPITAL, _OTHER = 0.59, 0.75, 1.25


@cache
def _ems(character: str) -> float:
    for characters, ems in _WIDTHS.items():
        if character in characters:
            return ems
    if character == "…":
        return 1
    if character < "\u0250":  # Latin
        return _CAPITAL if character.isupper() else _SMALL
    return _OTHER


def width(text: str, size: float) -> float:
    return size * sum(map(_ems, text))


def fitted(text: str, size: float, room: float) -> str:
    """`text` in a font of `size`, cut to `room` pixels."""
    return text if width(text, size) <= room else _cut(text, room / size, _ems)


def told_apart(texts: Iterable[str], size: float, room: float) -> dict[str, str]:
    """Each one `fitted`. Those that would then look alike lose what they share, and keep what differs."""
    found = {text: fitted(text, size, room) for text in texts}
    for shorten in (_without_shared_words, _without_shared_start):
        for group in _alike(found):
            found.update(zip(group, (fitted(text, size, room) for text in shorten(group)), strict=True))
    return found


def _without_shared_words(texts: list[str]) -> list[str]:
    """The last word stays, since it says what the thing is."""
    split = [re.split(r"([./_ -])", text) for text in texts]
    shared = set.intersection(*map(set, split))
    kept = ("".join("…" if word in shared else word for word in words[:-1]) + words[-1] for words in split)
    return [re.sub("…+", "…", text) for text in kept]


def _without_shared_start(texts: list[str]) -> list[str]:
    start = len(commonprefix(texts))  # noqa: RUF071
    return [f"…{text[start:]}" for text in texts]


def _alike(shown: dict[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for text, label in shown.items():
        groups[label].append(text)
    return [group for group in groups.values() if len(group) > 1]


def cut(text: str, most: int) -> str:
    """`text`, cut to `most` characters."""
    return text if len(text) <= most else _cut(text, most, lambda _: 1)


def _cut(text: str, room: float, measure: Callable[[str], float]) -> str:
    """Takes out the middle: names begin with where they are, and end with what they are."""

    def fitting(characters: str, room: float) -> int:
        return len(list(takewhile(lambda used: used <= room + 1e-6, accumulate(map(measure, characters)))))

    room -= measure("…")
    head = text[: fitting(text, room * 0.4)]
    tail = fitting(text[::-1], room - sum(map(measure, head)))
    return f"{head}…{text[len(text) - tail :]}"
