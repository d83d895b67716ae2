"""The path of one edge."""

from collections.abc import Sequence
from typing import NamedTuple

from ingester.http.page.drawing.layout import Box

HEAD = 46  # the part of a card above its columns; edges between datasets meet its middle
_TIP = 7  # the length of an arrowhead
_BACK = 10  # how far below the usual spot an edge that runs backwards meets its boxes


class Route(NamedTuple):
    line: str
    tip: str
    seal: tuple[float, float]  # a spot on the line for a symbol


def route(source: Box, leaves: float, lanes: Sequence[Box], target: Box, arrives: float) -> Route:
    """`leaves` and `arrives` are measured from the top of each box."""
    forward = source.x < target.x
    sign, drop = (1, 0) if forward else (-1, _BACK)

    def sides(box: Box) -> tuple[float, float]:
        return (box.x, box.right) if forward else (box.right, box.x)

    x, y = sides(source)[1], source.y + leaves + drop
    end, level = sides(target)[0], target.y + arrives + drop
    line = f"M{x:g} {y:g}"
    for lane in lanes:
        enter, leave = sides(lane)
        line += f"{_bend(x, y, enter, lane.y + drop / 3)}H{leave:g}"
        x, y = leave, lane.y + drop / 3
    line += _bend(x, y, end - sign * _TIP, level)
    return Route(line, _tip(end, level, sign), ((x + end - sign * _TIP) / 2, (y + level) / 2))


def loop(box: Box) -> Route:
    """From a box to itself, as after a MERGE: over its corner."""
    x, y = box.right - 16, box.y
    return Route(f"M{x:g} {y:g}v-5c0-9-16-9-16-1", f"M{x - 16:g} {y:g}l-3.5 -{_TIP}h7z", (x - 8, y - 9))


def _bend(x: float, y: float, to_x: float, to_y: float) -> str:
    half = (x + to_x) / 2
    return f"C{half:g} {y:g} {half:g} {to_y:g} {to_x:g} {to_y:g}"


def _tip(x: float, y: float, sign: int) -> str:
    return f"M{x:g} {y:g}l{-sign * _TIP} -3.5v7z"
