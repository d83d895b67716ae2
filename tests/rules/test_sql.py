"""Statements, and the edges that they give. The expected edges are model-labelled, from the SQL alone."""

from random import Random

import pytest

from ingester.rules.sql import binding, outline
from ingester.rules.sql.parsing import outline_of
from ingester.rules.sql.schemas import sources_first
from ingester.rules.sql.tracing import Schema, trace

KNOWN = {"a": "id x y", "b": "id z", "out": "p q"}


def plan_of(*texts, dialect="postgres", inputs="a b", below=False):
    outlines = [outline.decode_outline(outline.encode(outline_of(text, [dialect]))) for text in texts]
    names = {each.encode(): [f"db.s.{each}"] for each in inputs.split()}
    found = binding.plans(None if below else outlines[0], outlines * below, names, {b"out": ["db.s.out"]})
    return found.get(b"out")


def traced(*texts, known="", inputs="a b", **how):
    plan = outline.decode_plan(outline.encode(plan_of(*texts, inputs=inputs, **how)))
    schemas = {name: Schema(tuple(KNOWN[name].split()), True) for name in known.split()}
    sources = {each.encode(): schemas.get(each, Schema()) for each in inputs.split()}
    return trace(plan, sources, schemas.get("out", Schema()))


def pairs(found):
    """`p<a.x` is direct, `p~a.x` indirect, and `~a.x` bears on the whole dataset."""
    return {
        f"{target or ''}{'<' if way.step.is_direct else '~'}{node.decode()}.{field}"
        for target, (node, field, way) in found.edges
    }


@pytest.mark.parametrize(
    ("dialect", "known", "text", "expected"),
    [
        ("postgres", "", "select x as p, y + 1 q from s.a", "p<a.x q<a.y"),
        ("postgres", "", "select a, sum(x) p from a", "a<a.a p<a.x"),
        ("postgres", "a", "select * from a where x > 1", "id<a.id x<a.x y<a.y ~a.x"),
        ("postgres", "out", "create view out as select * from a", "p<a.p q<a.q"),
        (
            "snowflake",
            "",
            "with a as (select * from db.s.a), r as (select id as p, x::int as q from a) select * from r",
            "p<a.id q<a.x",
        ),
        ("postgres", "a b", "select x, z from a join b using (id)", "x<a.x z<b.z ~a.id ~b.id"),
        ("postgres", "a", "select x, w from a, b", "x<a.x w<b.w"),
        ("postgres", "", "select id from a full join b using (id)", "id<a.id id<b.id ~a.id ~b.id"),
        ("postgres", "a b", "select id from a natural right join b", "id<b.id ~a.id ~b.id"),
        ("postgres", "", "select x p from a union all select z from b", "p<a.x p<b.z"),
        ("postgres", "", "select x from a except select z from b", "x<a.x ~b.z"),
        ("duckdb", "", "select x, y from a union by name select z as y from b", "x<a.x y<a.y y<b.z"),
        ("postgres", "", "select case when x > 1 then y end p from a", "p~a.x p<a.y"),
        ("postgres", "", "select sum(x) over (partition by y order by id) p from a", "p<a.x p~a.y p~a.id"),
        ("postgres", "", "select x, count(*) n from a group by 1 order by n", "x<a.x ~a.x"),
        ("postgres", "", "select (select max(z) from b where b.id = a.id) p from a", "p<b.z p~b.id p~a.id"),
        ("postgres", "", "select x from a where exists (select * from b where b.z = a.y)", "x<a.x ~b.z ~a.y"),
        ("postgres", "", "select v from a, unnest(a.x) u(v)", "v<a.x"),
        ("trino", "", "select v, w from a cross join unnest(a.x, a.y) u(v, w)", "v<a.x w<a.y"),
        ("postgres", "", "select l.p from a, lateral (select a.x + 1 p) l", "p<a.x"),
        ("spark", "", "select e from a lateral view explode(x) t as e", "e<a.x"),
        ("spark", "a", "select x.town, transform(y, v -> v + 1) q from a", "town<a.x.town q<a.y"),
        ("spark", "a b", "select * from b left semi join a on a.x = z", "id<b.id z<b.z ~a.x ~b.z"),
        ("snowflake", "", "select x + 1 p, p * 2 q from a", "p<a.x q<a.x"),
        ("postgres", "", "select x + 1 p, p * 2 q from a", "p<a.x q<a.p"),
        (
            "snowflake",
            "",
            "select dateadd(day, 1, x) p, f.value q from a, lateral flatten(a.y) f",
            "p<a.x q<a.y",
        ),
        ("snowflake", "a", "select * exclude (id) replace (y as x) rename (y as q) from a", "x<a.y q<a.y"),
        ("bigquery", "", "select date_trunc(x, month) p, struct(y as k) q from `db.s.a`", "p<a.x q<a.y"),
        ("postgres", "", "insert into out (q, p) select x, y from a", "q<a.x p<a.y"),
        ("postgres", "out", "insert into out select y as q, x as p from a", "p<a.y q<a.x"),
        ("hive", "out", "insert overwrite table out partition (p = '1') select x from a", "q<a.x"),
        ("postgres", "", "create table out (k int); insert into out select x from a", "k<a.x"),
        ("postgres", "", "create temp table b as select x z from a; select z into out from b", "z<a.x"),
        ("postgres", "", "update out o set p = a.x from a where a.id = o.q", "p<a.x ~a.id"),
        ("tsql", "", "update o set p = s.x from out o join a s on s.id = o.q", "p<a.x ~a.id"),
        ("postgres", "", "delete from out using a where a.id = out.p", "~a.id"),
        (
            "snowflake",
            "",
            "merge into out t using a s on t.p = s.id when matched then update set q = s.x"
            " when not matched then insert (p, q) values (id, y)",
            "q<a.x p<a.id q<a.y ~a.id",
        ),
        (
            "spark",
            "b",
            "merge into out t using b on t.id = b.id when matched then update set *",
            "id<b.id z<b.z ~b.id",
        ),
    ],
)
def test_edges(dialect, known, text, expected):
    found = traced(text, known=known, dialect=dialect)
    assert pairs(found) == set(expected.split())


@pytest.mark.parametrize(
    ("known", "text", "expected", "doubted"),
    [
        ("", "select x, b.z from a, b", "z<b.z", "a b"),
        ("", "select * from a where x > 1", "~a.x", "a b"),
        ("", "insert into out select x as p, b.z as q from a, b", "", "a b"),
        ("out", "insert into out select a.x from a, b", "", "a b"),
        ("a", "select * from a union all select * from b", "id<a.id x<a.x y<a.y", "b"),
        ("", "select to_json(a) p, b.z from a, b", "z<b.z", "a b"),
        ("", "select p, a.x, b.z from other.a o, a, b", "x<a.x z<b.z", "a b"),
        ("a b", "select * from a pivot (sum(x) for y in (1)), b", "id<b.id z<b.z", "a b"),
        ("", "select x from a where exists (select 1 from b where b.z = y)", "x<a.x ~b.z", "a b"),
        ("", "create table out as select a.x, b.z from a, b; call refresh()", "x<a.x z<b.z", "a b"),
        ("", "create table out as select a.x, b.z from a, b; insert into out (((", "x<a.x z<b.z", "a b"),
    ],
)
def test_what_is_in_doubt_gives_no_edge_and_is_reported(known, text, expected, doubted):
    found = traced(text, known=known, dialect="duckdb")
    assert (pairs(found), found.is_complete) == (set(expected.split()), False)
    assert found.doubted == set(doubted.encode().split())


def test_a_column_that_has_left_the_schema_is_still_read():
    assert pairs(traced("select phone from a", known="a")) == {"phone<a.phone"}


def test_a_star_gives_no_column_that_the_target_lacks():
    assert pairs(traced("create table out as select *, x as p from a", known="a out")) == {"p<a.x"}


def test_a_column_that_is_named_and_goes_nowhere_is_reported():
    found = traced("with t as (select x, y from a) select x from t", inputs="a")
    assert (found.unused, found.doubted, found.is_complete) == ({(b"a", "y")}, set(), True)


def test_subtypes_and_masking():
    found = traced(
        "with t as (select x, md5(y) h from a) select x i, max(x) m, upper(h) h, h || x mix from t"
    )
    assert {(target, field, way.step.name, way.masks) for target, (_, field, way) in found.edges} == {
        ("i", "x", "IDENTITY", False),
        ("m", "x", "AGGREGATION", False),
        ("h", "y", "TRANSFORMATION", True),
        ("mix", "y", "TRANSFORMATION", True),
        ("mix", "x", "TRANSFORMATION", False),
    }


def test_statements_below_a_run_build_its_output_under_another_name():
    found = traced(
        "begin",
        'create table "db"."s"."out__tmp" as (select x from a)',
        "alter table db.s.out rename to out__backup",
        "alter table db.s.out__tmp rename to out",
        "select z from b",
        "grant select on out to analysts; drop table if exists out__backup cascade",
        below=True,
    )
    assert (pairs(found), found.is_complete) == ({"x<a.x"}, True)


def test_runs_that_differ_in_literals_and_temporary_names_have_one_plan():
    one, other = (
        plan_of(
            f"/* {n} */ create temp table t{n} as select x from a where y > {n}",
            f"insert into out (p) select t{n}.x from t{n}",
            below=True,
        )
        for n in (1, 2)
    )
    assert one == other
    assert one.writes


@pytest.mark.parametrize(
    "text",
    [
        "insert into elsewhere select x from a",
        "select x from a; select z from b",
        "",
        "'",
        "select {{ x }} from",
    ],
)
def test_what_does_not_write_the_output_gives_no_plan(text):
    assert plan_of(text) is None


def test_a_name_that_fits_two_inputs_is_neither():
    inputs = {b"1": ["one.a"], b"2": ["two.a"]}
    (plan,) = binding.plans(outline_of("select x from a"), [], inputs, {b"out": ["out"]}).values()
    assert trace(plan, dict.fromkeys(inputs, Schema()), Schema()).edges == set()


def test_long_and_explosive_statements():
    assert pairs(traced(" union all ".join(["select x from a"] * 1500))) == {"x<a.x"}
    chain = ", ".join(f"t{n + 1} as (select l.x + r.x x from t{n} l, t{n} r)" for n in range(100))
    assert pairs(traced(f"with t0 as (select x from a), {chain} select x from t100")) == {"x<a.x"}
    for steps in (40, 200):  # twice the columns at each; and too deep
        chain = ", ".join(f"t{n + 1} as (select *, * from t{n})" for n in range(steps))
        found = traced(f"with t0 as (select x from a), {chain} select * from t{steps}")
        assert (found.edges, found.doubted) == (set(), {b"a", b"b"})


@pytest.mark.parametrize("seed", range(30))
def test_cycles_are_grouped_and_come_after_their_sources(seed):
    dice, nodes = Random(seed), [bytes([n + 1]) for n in range(12)]
    sources = {node: dice.sample([*nodes, b"other"], dice.randrange(3)) for node in nodes}
    above = {node: {node} for node in nodes}
    for _ in nodes:
        above = {n: above[n].union(*(above.get(each, ()) for each in sources[n])) for n in nodes}
    done = set()
    for group in sources_first(sources):
        assert set(group) == {each for each in above[group[0]] if group[0] in above[each]}
        done.update(group)
        assert above[group[0]] <= done
    assert done == set(nodes)
