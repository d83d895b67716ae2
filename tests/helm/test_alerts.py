import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from ingester.local.cache import Unavailable
from tests.helm.chart import ROOT, render, rules_of
from tests.support.servers import skip_if_unavailable

CASES = yaml.safe_load(Path(__file__).with_name("alert_cases.yaml").read_text())


@pytest.fixture
def promtool(tmp_path):
    with skip_if_unavailable():
        if not shutil.which("promtool"):
            raise Unavailable("promtool is not installed; Debian's prometheus package has it")

    def run(*arguments):
        done = subprocess.run(["promtool", *arguments], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def unit_test(rule, case):
    component = rule["labels"]["component"]
    inputs = []
    for selector, values in case["series"].items():
        labels = {"namespace": "data", "job": f"lineage-ingester-{component}", "pod": "a"}
        labels |= dict(re.findall(r'(\w+)="([^"]*)"', selector))
        inside = ",".join(f'{name}="{value}"' for name, value in labels.items())
        inputs.append({"series": f"{selector.partition('{')[0]}{{{inside}}}", "values": values})
    firing = f'count(ALERTS{{alertname="{rule["alert"]}",component="{component}",alertstate="firing"}})'
    expected = [{"labels": "{}", "value": 1}] if case["fires"] else []
    question = {"expr": firing, "eval_time": f"{case['at']}m", "exp_samples": expected}
    return {"interval": "1m", "input_series": inputs, "promql_expr_test": [question]}


def test_promtool_accepts_the_rules(promtool, everything, tmp_path):
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(everything.one("PrometheusRule")["spec"]))
    status, output = promtool("check", "rules", "--lint-fatal", "rules.yaml")
    assert status == 0, output
    assert f"{len(rules_of(everything))} rules found" in output


@pytest.mark.slow
@pytest.mark.parametrize("alert", CASES)
def test_an_alert_fires_when_it_should_and_only_then(alert, promtool, everything, tmp_path):
    rules = [rule for rule in rules_of(everything) if rule["alert"] == alert]
    tests = [unit_test(rule, case) for rule in rules for case in CASES[alert]]
    assert tests
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": alert, "rules": rules}]}))
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": tests}))
    status, output = promtool("test", "rules", "tests.yaml")
    assert status == 0, output


def test_every_alert_has_a_case_that_fires_and_one_that_does_not(everything):
    outcomes = {alert: {case["fires"] for case in cases} for alert, cases in CASES.items()}
    assert outcomes == {rule["alert"]: {True, False} for rule in rules_of(everything)}


def test_the_runbook_has_a_section_for_each_alert_and_no_other(everything):
    sections = re.findall(
        r"^### (Ingester\w+)$", (ROOT / "docs" / "how-to/runbook.md").read_text(), re.MULTILINE
    )
    assert sorted(sections) == sorted({rule["alert"] for rule in rules_of(everything)})
    for rule in rules_of(everything):
        assert rule["annotations"]["runbook_url"] == f"https://example.com/runbook#{rule['alert'].lower()}"


def test_only_installed_components_have_alerts_and_values_tune_them():
    alerts = {"enabled": True, "disabled": ["IngesterSlow"], "lagMessages": 5_000_000}
    rules = {rule["alert"]: rule for rule in rules_of(render(values={"monitoring": {"alerts": alerts}}))}
    assert {rule["labels"]["component"] for rule in rules.values()} == {"worker"}
    assert "IngesterSlow" not in rules
    assert rules["IngesterFallingBehind"]["expr"].endswith("> 5000000")
