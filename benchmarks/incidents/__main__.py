"""python -m benchmarks.incidents [--seeds 201 202]: how well incidents match a simulated site's outages."""

import argparse
from collections import Counter
from collections.abc import Iterator

from benchmarks import report
from benchmarks.incidents.accuracy import Score, score


def _rows(found: Score, place: int) -> Iterator[list[str]]:
    """By fault, or by rhythm."""

    def summed(counts: Counter[tuple[str, str]], name: str) -> int:
        return sum(count for key, count in counts.items() if key[place] == name)

    for name in sorted({key[place] for key in found.outages + found.false}):
        columns = found.outages, found.in_time, found.never, found.doubled, found.false
        yield [name, *(str(summed(each, name)) for each in columns)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[201, 202], help="below 200 were tuned on")
    parser.add_argument("--tables", type=int, default=1000)
    parser.add_argument("--days", type=int, default=90)
    options = parser.parse_args()
    found = score(options.seeds, options.tables, options.days)
    for place, name in enumerate(("Fault, or kind of false incident", "Rhythm")):
        report.table((name, "Outages", "In time", "Never", "Several incidents", "False"), _rows(found, place))
    outages, doubled = found.outages.total(), found.doubled.total()
    share = found.in_time.total() / outages
    report.targets(
        [
            ("95% of outages found in time", f"{share:.1%} of {outages:,}", share >= 0.95),
            ("Under 1 false incident for 100 tables a week", f"{found.false_rate:.2f}", found.false_rate < 1),
            ("One incident for each cause", f"{doubled} outages have several", not doubled),
        ]
    )


if __name__ == "__main__":
    main()
