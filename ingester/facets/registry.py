"""Which function reads which facet."""

from collections.abc import Callable

from ingester.model.events import Normaliser, Place

NORMALISERS: dict[tuple[Place, str], Normaliser] = {}


def reads(*facets: tuple[Place, str]) -> Callable[[Normaliser], Normaliser]:
    def register(function: Normaliser) -> Normaliser:
        NORMALISERS.update(dict.fromkeys(facets, function))
        return function

    return register
