from random import Random

import pytest

from ingester.rules import staleness
from ingester.rules.basics import NEVER
from ingester.rules.staleness import Path, Paths, Staleness, generations, last_to_recover, needs_a_write


def source(until, by=b"run", node=b"source"):
    return Staleness(node, until, by, b"source", False, 0)


def test_a_table_stays_stale_until_it_is_written_and_a_view_only_while_its_source_is():
    assert needs_a_write(source(5), follows_sources=False)
    assert not needs_a_write(source(5), follows_sources=True)
    assert not needs_a_write(source(NEVER), follows_sources=False)


def test_the_run_that_wrote_one_source_must_still_wait_for_the_others():
    sources = [source(3, b"early"), None, source(9), source(8), source(7, b"other")]
    assert last_to_recover(sources) == [source(9), source(7, b"other")]
    assert last_to_recover([*sources, source(NEVER)]) == [source(NEVER)]


def test_a_cycle_comes_after_what_leads_into_it_and_before_what_it_leads_to():
    onward = {b"z": [], b"c": [b"b", b"z"], b"b": [b"c"], b"a": [b"b", b"z"]}
    assert list(generations(onward)) == [[{b"a"}], [{b"b", b"c"}], [{b"z"}]]


def daily(hours):
    """Each node's next write, which is at its own hour of the day."""
    return lambda node, after: after + (hours[node] - after - 1) % 24 + 1


def followed(onward, entries, next_write):
    paths = Paths(onward, [set(onward)])
    arrived = [Path(source(until, node=node), 0) for node, until in entries.items()]
    while arrived:
        steps = paths.advance(arrived)
        arrived = [
            Path(source(next_write(node, found.until), node=node), bits) for node, (found, bits) in steps
        ]
    return {node: paths.worst(node).until for node in onward}


def along_every_path(onward, entries, next_write):
    found, paths = {}, [([node], until) for node, until in entries.items()]
    for path, until in paths:
        found[path[-1]] = max(until, found.get(path[-1], 0))
        paths += [([*path, each], next_write(each, until)) for each in onward[path[-1]] if each not in path]
    return found


def tangle(dice, size):
    nodes = [bytes([n]) for n in range(size)]
    onward = {node: {nodes[n - 1], *dice.sample(nodes, dice.randrange(size))} for n, node in enumerate(nodes)}
    entries = {node: dice.randrange(48) for node in dice.sample(nodes, dice.randint(1, 3))}
    return onward, entries, daily({node: dice.randrange(24) for node in nodes})


def test_a_cycle_is_stale_for_as_long_as_its_worst_path():
    for seed in range(60):
        case = tangle(Random(seed), 3 + seed % 5)
        assert followed(*case) == along_every_path(*case), seed


@pytest.mark.parametrize("width", [0, 1, 4])
def test_paths_that_go_on_as_one_miss_nothing(monkeypatch, width):
    monkeypatch.setattr(staleness, "_PATHS_KEPT_APART", width)
    for seed in range(30):
        case = tangle(Random(seed), 7)
        found = followed(*case)
        assert all(until <= found[node] < 48 + 7 * 24 for node, until in along_every_path(*case).items()), (
            seed
        )


def test_a_pipeline_that_feeds_its_own_start_has_recovered_by_its_second_night():
    layers = [[b"start"], *([bytes([hour, n]) for n in range(4)] for hour in range(1, 21)), [b"end"]]
    onward = {node: layers[(hour + 1) % 22] for hour, layer in enumerate(layers) for node in layer}
    hours = {node: hour for hour, layer in enumerate(layers) for node in layer}
    found = followed(onward, {layers[10][0]: 10}, daily(hours))
    assert found == {node: hour + 24 for node, hour in hours.items()} | {layers[10][0]: 10, b"end": 21}


def test_a_chain_may_be_longer_than_pythons_stack():
    nodes = [n.to_bytes(4) for n in range(1, 5001)]
    onward = {node: nodes[place + 1 : place + 2] for place, node in enumerate(nodes)}
    assert [each for [[each]] in generations(onward)] == nodes
