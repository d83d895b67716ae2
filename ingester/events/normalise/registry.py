"""Which function reads which facet."""

from collections.abc import Callable

from ingester.events.model import Json, Place

Normal = dict[str, Json]
Normaliser = Callable[[dict[str, Json], set[str]], Normal]

NORMALISERS: dict[tuple[Place, str], Normaliser] = {}


def reads(*facets: tuple[Place, str]) -> Callable[[Normaliser], Normaliser]:
    def register(function: Normaliser) -> Normaliser:
        NORMALISERS.update(dict.fromkeys(facets, function))
        return function

    return register
