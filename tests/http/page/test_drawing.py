"""The geometry and the wording, which need no server."""

import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from ingester.http.page import wording
from ingester.http.page.drawing import text
from ingester.http.page.drawing.layout import Size, lay_out
from ingester.http.page.drawing.plots import TimeLine, bar_plot


def tangle(seed):
    """Boxes of many sizes, with cycles, loops, repeated edges and unconnected parts. The first is large."""
    chance = random.Random(seed)
    keys = [f"n{n}" for n in range(chance.randint(1, 25) if seed else 200)]
    sizes = {key: Size(chance.randint(100, 220), chance.choice((46, 46, 72, 226))) for key in keys}
    return sizes, [
        (chance.choice(keys), chance.choice(keys))
        for _ in range(chance.randint(0, 2 * len(keys)) if seed else 290)
    ]


def overlap(one, other):
    return (
        one.x < other.right
        and other.x < one.right
        and one.y <= other.y + other.height
        and other.y <= one.y + one.height
    )


def test_any_graph_is_laid_out_the_same_each_time_with_nothing_in_the_way():
    for seed in range(150):
        sizes, edges = tangle(seed)
        layout = lay_out(sizes, edges)
        assert layout == lay_out(sizes, edges), seed
        lanes = {lane for chain in layout.lanes.values() for lane in chain}
        everything = [*layout.boxes.values(), *lanes]
        assert not any(overlap(*pair) for pair in pairwise(sorted(everything))), seed
        assert all(box.y > 0 and box.y + box.height < layout.size.height for box in everything), seed
        layers = sorted({box.x for box in everything})
        for source, target in edges:
            if source != target:
                way = [layout.boxes[source], *layout.lanes[source, target], layout.boxes[target]]
                assert {layers.index(b.x) - layers.index(a.x) for a, b in pairwise(way)} in ({1}, {-1}), seed


def test_without_a_cycle_every_edge_runs_left_to_right():
    for seed in range(50):
        sizes, edges = tangle(seed)
        edges = [tuple(sorted(edge)) for edge in edges if edge[0] != edge[1]]
        boxes = lay_out(sizes, edges).boxes
        assert all(boxes[source].right < boxes[target].x for source, target in edges)


def test_nothing_is_laid_out_too():
    assert lay_out({}, []).boxes == {}


def test_a_long_name_loses_its_middle():
    assert text.cut("warehouse.finance.orders", 24) == "warehouse.finance.orders"
    assert text.cut("warehouse.finance.orders", 16) == "wareho…ce.orders"
    assert text.width(text.fitted("W" * 99, 13, 200), 13) <= 200
    assert len(text.fitted("i" * 99, 13, 200)) > 3 * len(text.fitted("W" * 99, 13, 200))


def test_names_that_differ_only_in_the_middle_are_told_apart():
    names = [
        f"warehouse.finance.{region}_and_all_around_it_{year}.orders_by_day_and_customer"
        for region in ("north", "south")
        for year in (2024, 2025)
    ]
    assert len({text.fitted(name, 13, 200) for name in names}) == 1
    shown = text.told_apart([*names, "short"], 13, 200)
    assert len(set(shown.values())) == 5 and shown["short"] == "short"
    assert all(text.width(label, 13) <= 200 for label in shown.values())


@pytest.mark.parametrize(
    ("seconds", "written"),
    [
        (0, "0 ms"),
        (0.9996, "1 s"),
        (12.34, "12.3 s"),
        (59.96, "1 min"),
        (3661, "1 h 1 min"),
        (-90, "-1 min 30 s"),
    ],
)
def test_durations(seconds, written):
    assert wording.duration(timedelta(seconds=seconds)) == written


def test_a_time_says_its_zone():
    assert wording.moment(datetime.fromisoformat("2025-03-04T01:02:03+02:00")) == "3 Mar 2025, 23:02:03 UTC"


def test_bars_start_at_zero():
    plot = bar_plot([30, 15, 0])
    assert plot.top == 30
    assert [bar.height for bar in plot.bars] == [100, 50, 1.5]
    assert bar_plot([7]) is None
    assert bar_plot([0, 0]).top == 0


def test_a_time_line_places_runs_that_have_no_length_or_no_end():
    start, middle, end = (datetime(2025, 3, 4, hour, tzinfo=UTC) for hour in (0, 1, 4))
    line = TimeLine.over([None, end, start])
    assert line.span(start, middle) == (0, 25)
    assert line.span(middle, None) == (25, 75)
    assert line.span(end, end) == (99.4, 0.6)
    assert TimeLine.over([start]).span(start, start) == (0, 0.6)
