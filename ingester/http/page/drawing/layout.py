"""Lays boxes out in layers, left to right.

fast-sugiyama chooses the layers, the order within each, and a lane for every edge that passes a layer. It
knows only boxes of one size, so this module makes room for the real ones. An edge bends only in the gaps
between layers and runs level through its lanes, so it cannot cross a box.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

from fast_sugiyama import from_edges

MARGIN = 28
ROW_GAP = 18
LAYER_GAP, WIDEST_GAP = 56, 260
_LANE = 10
_ROOMY = 1000  # a picture up to this height is not squeezed
_THOROUGH = 250  # edges; past that, the best layers and fewest crossings cost 40 times as much
_UNIT = 100  # a row, to the library


class Size(NamedTuple):
    width: float
    height: float


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width


class Layout(NamedTuple):
    size: Size
    boxes: dict[str, Box]
    lanes: dict[tuple[str, str], list[Box]]  # of each edge, from its source to its target


class _Grid(NamedTuple):
    """Boxes are numbered from 0, and lanes follow them."""

    layers: dict[int, list[int]]
    rows: dict[int, float]
    chains: dict[tuple[int, int], list[int]]


def lay_out(sizes: Mapping[str, Size], edges: Iterable[tuple[str, str]]) -> Layout:
    """The same boxes and edges, in the same order, always give the same picture."""
    keys = list(sizes)
    numbers = {key: number for number, key in enumerate(keys)}
    pairs: dict[frozenset[str], tuple[int, int]] = {}
    for source, target in edges:
        if source != target:  # an edge and its reverse share their lanes
            pairs.setdefault(frozenset((source, target)), (numbers[source], numbers[target]))

    grid = _grid(len(keys), list(pairs.values()))
    placed = _place(grid, [sizes[key] for key in keys])
    lanes = {}
    for (start, end), chain in grid.chains.items():
        lanes[keys[start], keys[end]] = [placed[lane] for lane in chain]
        lanes[keys[end], keys[start]] = [placed[lane] for lane in reversed(chain)]
    width = max((box.right for box in placed.values()), default=0)
    height = max((box.y + box.height for box in placed.values()), default=0)
    return Layout(Size(width + MARGIN, height + MARGIN), {key: placed[numbers[key]] for key in keys}, lanes)


def _grid(count: int, pairs: list[tuple[int, int]]) -> _Grid:
    """Stacks the unconnected parts one below the other. Given several, the library's answer would vary."""
    grid = _Grid(defaultdict(list), {}, {})
    for members in _parts(count, pairs):
        floor = max(grid.rows.values(), default=0) + 1.25
        if len(members) == 1:
            grid.layers[0].append(members[0])
            grid.rows[members[0]] = floor
        else:
            _add_part(grid, members, pairs, floor, first_lane=count + len(grid.rows))
    return grid


def _parts(count: int, pairs: list[tuple[int, int]]) -> list[list[int]]:
    part_of = [[number] for number in range(count)]
    for source, target in pairs:
        small, large = sorted((part_of[source], part_of[target]), key=len)
        if small is not large:
            large += small
            for number in small:
                part_of[number] = large
    return [sorted(part) for part in {id(part): part for part in part_of}.values()]


def _add_part(
    grid: _Grid, members: list[int], pairs: list[tuple[int, int]], floor: float, first_lane: int
) -> None:
    # The library is given numbers from 0, as their order in a set is stable. It numbers its lanes after them.
    index = {number: place for place, number in enumerate(members)}
    edges = [(index[source], index[target]) for source, target in pairs if source in index]
    thorough = len(edges) <= _THOROUGH
    ((positions, _, _, steps),) = from_edges(
        edges,
        ranking_type="minimize" if thorough else "original",
        transpose=thorough,
        vertex_spacing=_UNIT,
        dummy_vertices=True,
        dummy_size=_UNIT / 5,
        check_layout=False,
    )
    lanes = sorted(int(place) for place, _ in positions if int(place) >= len(members))
    ours = dict(enumerate(members)) | {place: first_lane + nth for nth, place in enumerate(lanes)}
    layers = {y: layer for layer, y in enumerate(sorted({y for _, (_, y) in positions}, reverse=True))}
    top = min(-x for _, (x, _) in positions)  # mirrored, so that what was given first comes first
    for x, y, number in sorted((-x, y, ours[int(place)]) for place, (x, y) in positions):
        grid.layers[layers[y]].append(number)
        grid.rows[number] = floor + (x - top) / _UNIT

    hops = [(ours[int(source)], ours[int(target)]) for source, target in steps or ()]
    onward = {source: target for source, target in hops if source not in index}
    for source, target in hops:
        if source in index:
            chain = []
            while target in onward:
                chain.append(target)
                target = onward[target]
            grid.chains[source, target] = chain


def _place(grid: _Grid, sizes: list[Size]) -> dict[int, Box]:
    middles: dict[int, float] = {}
    heights = {n: sizes[n].height if n < len(sizes) else 0 for n in grid.rows}
    room = {n: height + ROW_GAP if height else _LANE for n, height in heights.items()}
    pitch = _pitch(grid, room, min((size.height for size in sizes), default=0) + ROW_GAP)
    for layer in grid.layers.values():
        spread = _spread([grid.rows[n] * pitch for n in layer], [room[n] for n in layer])
        middles.update(zip(layer, spread, strict=True))
    top = min((middles[n] - heights[n] / 2 for n in middles), default=0)

    # Steep edges need a wider gap, or they run together.
    layer_of = {n: index for index, layer in grid.layers.items() for n in layer}
    rise: dict[int, float] = defaultdict(float)
    for (source, target), chain in grid.chains.items():
        for one, other in pairwise([source, *chain, target]):
            gap = min(layer_of[one], layer_of[other])
            rise[gap] = max(rise[gap], abs(middles[one] - middles[other]))

    placed = {}
    x = float(MARGIN)
    for index, layer in sorted(grid.layers.items()):
        width = max((sizes[n].width for n in layer if n < len(sizes)), default=0)
        for n in layer:
            placed[n] = Box(x, round(middles[n] - heights[n] / 2 - top) + MARGIN, width, heights[n])
        x += width + round(min(WIDEST_GAP, max(LAYER_GAP, rise[index] / 4)))
    return placed


def _pitch(grid: _Grid, room: Mapping[int, float], full: float) -> float:
    """The height of a row. The library spends height on straight edges, which a large graph cannot afford."""
    fullest = max((sum(room[n] for n in layer) for layer in grid.layers.values()), default=0)
    return min(full, max(_ROOMY, fullest) / max(grid.rows.values(), default=1))


def _spread(wanted: list[float], room: list[float]) -> list[float]:
    """Moves middles as little as it can, until each has its room (pool adjacent violators)."""
    offsets = list(accumulate(((above + below) / 2 for above, below in pairwise(room)), initial=0.0))
    pools: list[tuple[float, int]] = []
    for middle, offset in zip(wanted, offsets, strict=True):
        total, count = middle - offset, 1
        while pools and pools[-1][0] / pools[-1][1] > total / count:
            earlier, more = pools.pop()
            total, count = total + earlier, count + more
        pools.append((total, count))
    means = [total / count for total, count in pools for _ in range(count)]
    return [mean + offset for mean, offset in zip(means, offsets, strict=True)]
