"""What masking misses, what it hits by mistake, and what it costs.

    python -m benchmarks.masking FILE...

The files hold events as JSON Lines. Every string that masking changes is listed, for a person to judge.
"""

import json
import random
import string
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ingester.facets import parser_for
from ingester.model.events import Event, Json
from ingester.parsing.jsontext import canonical
from ingester.parsing.masking import Masker
from ingester.parsing.secret_text import MARKER
from ingester.settings.parsing import ParsingSettings
from tests.parsing import secret_forms as forms

_PLANTS, _GENERATED, _ROUNDS = 50, 10_000, 15
_KINDS = {"code": forms.CODE, "settings": forms.SETTINGS, "commands": forms.COMMANDS, "SQL": forms.SQL}


def strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings(each)


def payloads(lines: list[bytes], *, mask: bool) -> list[Json]:
    parser = parser_for(ParsingSettings(mask=mask))
    outcomes = (each for line in lines for each in parser.parse(line))
    return [json.loads(each.payload) for each in outcomes if isinstance(each, Event)]


def misses(texts: list[str]) -> Iterator[tuple[str, int, int]]:
    """Each form is put on a line of its own between two of the texts, with a random secret."""
    chance, masker = random.Random(0), Masker(ParsingSettings())

    def secret() -> str:
        alphabet = chance.choice([string.ascii_lowercase, string.ascii_letters + string.digits + "_!+."])
        return chance.choice(string.ascii_letters) + "".join(
            chance.choices(alphabet, k=chance.randint(7, 24))
        )

    plants = {
        kind: [(form, secret()) for form in each for _ in range(_PLANTS)] for kind, each in _KINDS.items()
    }
    for kind, planted in (plants | {"shapes": forms.SHAPES * _PLANTS}).items():
        missed: Counter[str] = Counter()
        for form, hidden in planted:
            text = "\n".join([chance.choice(texts), form.replace("§", hidden), chance.choice(texts)])
            missed[form] += hidden[-6:] in masker.mask("custom", text, canonical(text))[0]
        for form, count in (+missed).items():
            print(f"  missed {count} times: {form!r}")
        yield kind, len(planted), missed.total()


def generated_misses() -> int:
    """Of passwords as a generator makes them, unquoted in YAML, where a few read as code."""
    chance, masker = random.Random(0), Masker(ParsingSettings())
    alphabet = string.ascii_letters + string.digits + "!#$%&*()-_=+[]{}<>:?"
    texts = (f"password: {''.join(chance.choices(alphabet, k=16))}" for _ in range(_GENERATED))
    return sum(masker.mask("custom", text, canonical(text))[0] != f"password: {MARKER}" for text in texts)


def microseconds(lines: list[bytes]) -> float:
    """The least of several rounds, each with a new parser and so with empty caches."""
    rounds = []
    for _ in range(_ROUNDS):
        parser, start = parser_for(ParsingSettings()), time.process_time()
        for line in lines:
            parser.parse(line)
        rounds.append(time.process_time() - start)
    return min(rounds) / len(lines) * 1e6


def main(paths: list[str]) -> None:
    lines = [line for path in paths for line in Path(path).read_bytes().splitlines() if line.strip()]
    events = payloads(lines, mask=False)
    sent, stored = list(strings(events)), list(strings(payloads(lines, mask=True)))
    print(f"{len(events):,} events, {len(sent):,} strings, {len(set(sent)):,} distinct")
    for before, after in sorted(set(zip(sent, stored, strict=True))):
        if before != after:
            print(f"  changed: {after!r}")
    for kind, planted, missed in misses(sorted(set(sent))):
        print(f"{kind}: {missed:,} of {planted:,} missed")
    print(f"generated passwords: {generated_misses():,} of {_GENERATED:,} missed")
    print(f"CPU for an event: {microseconds(lines):.0f} µs")


if __name__ == "__main__":
    main(sys.argv[1:])
