"""A walk between fields: through structs, and by which kind of path."""

from itertools import product
from random import Random

import pytest

from tests.projector.generate import seeds
from tests.store.relations.build import ask, copy, mention, table
from tests.store.relations.model import History
from tests.store.relations.model.edges import kinds_of_path

HOME = {
    "fields": [{"name": "home", "type": "struct", "fields": [{"name": each} for each in ("town", "street")]}]
}


def source(name, field, type="DIRECT"):
    way = {"type": type, "subtype": "IDENTITY" if type == "DIRECT" else "JOIN"}
    return mention(name, field=field, transformations=[way] if type else [])


def made(name, whole=(), schema=None, **fields):
    lineage = {
        "fields": {field: {"inputFields": own} for field, own in fields.items()},
        "dataset": list(whole),
    }
    output = table(name, columnLineage=lineage, **({"schema": schema} if schema else {}))
    return copy("", [output], ord(name), job=name)


async def walk(store, way, name, field):
    return await ask(
        store, f"SELECT name, field, type FROM lineage.column_{way}('warehouse', $1, $2)", name, field
    )


async def test_a_walk_passes_between_a_struct_and_its_members_and_not_between_members(store):
    await store.write(
        made("b", schema=HOME, home=[source("a", "home")]),
        made("c", town=[source("b", "home.town")], other=[source("b", "homework")]),
    )
    assert [each[:2] for each in await walk(store, "upstream", "c", "town")] == [
        ("b", "home.town"),
        ("a", "home"),
    ]
    assert [each[:2] for each in await walk(store, "downstream", "a", "home")] == [
        ("b", "home"),
        ("c", "town"),
    ]
    assert [each[:2] for each in await walk(store, "downstream", "a", "home.street")] == [
        ("b", "home.street")
    ]


async def test_a_field_is_direct_only_by_a_path_that_is_direct_throughout(store):
    await store.write(
        made("k", id=[source("r", "id")]),
        made("m", fee=[source("v", "fee")]),
        made("u", fee=[source("w", "fee")]),
        made(
            "t",
            whole=[source("f", "day")],
            fee=[
                source("k", "id", "INDIRECT"),
                source("v", "fee", "INDIRECT"),
                source("m", "fee"),
                source("u", "fee", None),
            ],
        ),
    )
    assert {name: type for name, _, type in await walk(store, "upstream", "t", "fee")} == {
        **dict.fromkeys("fkr", "INDIRECT"),
        **dict.fromkeys("mv", "DIRECT"),
        **dict.fromkeys("uw"),
    }


@pytest.mark.parametrize("seed", seeds(1, 2, 3))
async def test_which_columns_are_direct_is_as_modelled(store, seed):
    dice, names, fields = Random(seed), "abcde", ["x", "y", "s", "s.m", "s.n"]

    def sources(count):
        types = "DIRECT", "DIRECT", "DIRECT", "INDIRECT", None
        return [source(dice.choice(names), dice.choice(fields), dice.choice(types)) for _ in range(count)]

    events = [
        made(
            name,
            sources(dice.random() < 0.3),
            **{each: sources(dice.randint(1, 2)) for each in dice.sample(fields, 3)},
        )
        for name in names
    ]
    await store.write(*events)
    history = History(events)
    for name, field, way in product(names, ("x", "s", "s.m"), ("upstream", "downstream")):
        found = {("warehouse", *each[:2]): each[2] for each in await walk(store, way, name, field)}
        assert found == kinds_of_path(history, ("warehouse", name, field), way == "upstream"), (
            name,
            field,
            way,
        )
