"""Graphviz and Mermaid themselves are the judges of what a name becomes."""

import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ingester.cli.terminal import printable
from ingester.local.cache import Unavailable, cached
from ingester.local.files import explain
from ingester.local.process import run
from ingester.local.programs import find_program
from tests.cli.queries.support import HOSTILE, feeds, invoke, output
from tests.support.events import dataset
from tests.support.servers import skip_if_unavailable

LABELS = {printable(name) for name in HOSTILE}
PACKAGES = ("mermaid@11.17.2", "jsdom@24.1.3")
SCRIPT = Path(__file__).with_name("render_mermaid.mjs")


async def hostile(store, format):
    await store.write(*(feeds("hub", dataset(name, name), name) for name in HOSTILE))
    return output(store, "lineage", "hub", "--format", format)


async def test_a_cycle_is_drawn_once_and_syntax_is_escaped(store):
    await store.write(feeds("db.a_1", 'b"\\&', "<j>"), feeds('b"\\&', "db.a_1"))
    assert output(store, "lineage", "a_1", "--format", "mermaid").splitlines() == [
        "flowchart LR",
        '    n0["db.a_1<br>warehouse"]',
        '    n1["b#34;#92;#38;<br>warehouse"]',
        '    n1 -->|"j"| n0',
        '    n0 -->|"#60;j#62;"| n1',
        "    style n0 stroke-width:3px",
    ]
    assert output(store, "lineage", "a_1", "--format", "dot").splitlines()[3:-2] == [
        r'    n0 [label="db.a_1\nwarehouse"]',
        r'    n1 [label="b\"\\&amp;\nwarehouse"]',
        '    n1 -> n0 [label="j"]',
        '    n0 -> n1 [label="<j>"]',
    ]


async def test_a_huge_name_is_cut_and_a_huge_graph_is_warned_of(store, database_url):
    await store.write(feeds("hub", "x" * 20_000), *(feeds("hub", f"t{n}") for n in range(500)))
    result = invoke(database_url, "lineage", "hub", "--format", "mermaid")
    assert "more than Mermaid draws" in result.stderr
    assert result.stdout.count("-->") == 501
    assert max(map(len, result.stdout.splitlines())) < 300


@pytest.mark.slow
async def test_graphviz_draws_hostile_names_as_text(store):
    with skip_if_unavailable():
        dot = find_program("dot", "graphviz")
    source = (await hostile(store, "dot")).encode()
    svg = ElementTree.fromstring(
        subprocess.run([dot, "-Tsvg"], input=source, capture_output=True, check=True).stdout
    )

    def texts(kind):
        return sorted([t.text for t in g.findall("{*}text")] for g in svg.findall(f".//*[@class='{kind}']"))

    assert texts("node") == sorted([["hub", "warehouse"], *([name, name] for name in LABELS)])
    assert texts("edge") == sorted([name] for name in LABELS)


@pytest.mark.slow
async def test_mermaid_draws_hostile_names_as_text(store):
    def install(folder, log):
        packages = ["--no-audit", "--ignore-scripts", "--prefix", folder, *PACKAGES]
        if not run([find_program("npm", "nodejs"), "install", *packages], log):
            raise Unavailable(f"cannot fetch Mermaid: {explain(log)}")

    with skip_if_unavailable():
        command = [find_program("node", "nodejs"), SCRIPT, cached("mermaid", PACKAGES, install)]
    source = (await hostile(store, "mermaid")).encode()
    result = subprocess.run(command, input=source, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    drawn = json.loads(result.stdout.decode().replace("\u200b", ""))
    assert sorted(drawn["nodes"]) == sorted(["hub\nwarehouse", *(f"{name}\n{name}" for name in LABELS)])
    assert sorted(drawn["edges"]) == sorted(LABELS)
    assert set(drawn["tags"]) <= {"P", "BR"}
