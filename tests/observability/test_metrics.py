import re
import time
from pathlib import Path

from prometheus_client import REGISTRY

from ingester.observability import metrics

PAGE = (Path(__file__).parents[2] / "docs" / "reference/monitoring.md").read_text()


def documented():
    """Each metric's type and labels."""
    rows = re.findall(r"^\| `(ingester_\w+)` \| (\w+) \|([^|]*)\|", PAGE, re.MULTILINE)
    return {name: (kind, set(re.findall(r"\w+", labels))) for name, kind, labels in rows}


def test_the_page_lists_every_outcome():
    section = PAGE.partition("| Outcome |")[2].partition("\n\n")[0]
    assert tuple(re.findall(r"^\| `(\w+)`", section, re.MULTILINE)) == metrics.OUTCOMES


def test_latency_bears_odd_timestamps(prefix):
    now = time.time()
    metrics.observe_batch(prefix, [now - 100, now + 9999, None, -0.001], 0)

    def sample(suffix):
        return REGISTRY.get_sample_value(f"ingester_commit_latency_seconds_{suffix}", {"group": prefix})

    assert sample("count") == 2
    assert 100 <= sample("sum") < 200
