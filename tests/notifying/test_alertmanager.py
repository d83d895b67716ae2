"""From events to a real Alertmanager, and on to its receiver."""

import logging

import pytest

from ingester.notifying import alertmanager as module
from tests.annotations.support import annotate
from tests.incidents.support import open_ones
from tests.notifying.support import breaks, metric, notifying, owned, recovers
from tests.notifying.targets import SECRET
from tests.security.certificates import Authority
from tests.support.waiting import eventually


async def firing(alertmanager, count):
    await eventually(lambda: len(alertmanager.alerts()) == count, f"{count} alerts")
    return alertmanager.alerts()


def labelled(alerts, *names):
    return sorted(tuple(each["labels"].get(name, "") for name in names) for each in alerts)


async def test_each_owner_gets_an_alert_which_is_resolved_when_it_is_fixed(store, clock, alertmanager):
    await store.write(
        *breaks(clock, "orders", "team:sales", "ann@example.com"),
        clock.event("a", [owned("b")], 60),
        clock.event([{"namespace": "warehouse", "name": "orders"}], [owned("revenue", "team:finance")], 60),
    )
    (id,) = await open_ones(store, "incident_id::text")
    async with notifying(store, alertmanager_url=[alertmanager.url]) as site:
        alerts = await firing(alertmanager, 3)
        assert labelled(alerts, "alertname", "owner") == [
            ("DataAffected", "team:finance"),
            ("DataIncident", "ann@example.com"),
            ("DataIncident", "team:sales"),
        ]
        about = labelled(alerts, "kind", "namespace", "name", "incident_id")
        assert set(about) == {("failed", "bakery", "make_orders", id)}
        assert alerts[0]["annotations"] | {"description": ""} == {
            "summary": "Job failed: make_orders",
            "description": "",
            "affected": "2 datasets: orders, revenue",
            "owner_affected": "1 dataset: revenue",
            "link": f"https://lineage.example.com/incidents/{id}",
        }
        await eventually(lambda: len(alertmanager.passed_on("firing")) == 3, "its receiver")

        await store.write(recovers(clock, "orders"))
        await site.knows_of(0)
        await eventually(lambda: len(alertmanager.passed_on("resolved")) == 3, "its receiver")
    assert {each["annotations"]["ending"] for each in alertmanager.passed_on("resolved")} == {"fixed"}
    assert alertmanager.alerts() == []


async def test_one_that_restarts_is_told_again_and_hears_what_it_missed(store, clock, alertmanager, caplog):
    caplog.set_level(logging.DEBUG)
    names = [f"t{number}" for number in range(module._AT_ONCE + 2)]
    await store.write(*(each for name in names for each in breaks(clock, name)))
    async with notifying(store, alertmanager_url=[alertmanager.url]):
        await firing(alertmanager, len(names))
        alertmanager.stop()
        await store.write(recovers(clock, "t0"), *breaks(clock, "u"), *breaks(clock, "v"))
        await eventually(lambda: "Cannot notify alertmanager" in caplog.text, "a failed attempt")
        alertmanager.start()
        alerts = await firing(alertmanager, len(names) + 1)
    assert labelled(alerts, "name") == sorted((f"make_{each}",) for each in [*names[1:], "u", "v"])
    assert metric("ingester_notifications_total", target="alertmanager", result="failed")
    assert SECRET not in caplog.text


async def test_a_new_owner_or_name_resolves_nothing(store, clock, alertmanager):
    await store.write(*breaks(clock, "t"))
    async with notifying(store, alertmanager_url=[alertmanager.url]):
        await firing(alertmanager, 1)
    await annotate(store, "[[dataset]]\nname = 't'\nowners = ['team:new']")
    async with notifying(store, alertmanager_url=[f"{alertmanager.url}/api/v2/alerts"]):
        assert labelled(await firing(alertmanager, 2), "owner") == [("",), ("team:new",)]
        await store.write(recovers(clock, "t"))
        await firing(alertmanager, 0)


@pytest.mark.slow
async def test_it_takes_the_right_authority_and_password(store, clock, alertmanager, tmp_path, caplog):
    authority, url = Authority(tmp_path, "ours"), alertmanager.url.replace("http:", "https:")
    alertmanager.stop()
    alertmanager.start(authority.issue("alertmanager"))
    await store.write(*breaks(clock, "t"))
    async with notifying(store, alertmanager_url=[url]):
        await eventually(lambda: "CertificateError" in caplog.text, "the refusal")
    trusting = {"alertmanager_ca_file": authority.certificate}
    async with notifying(store, alertmanager_url=[url.replace(SECRET, "wrong")], **trusting):
        await eventually(lambda: "it answered 401" in caplog.text, "the refusal")
    async with notifying(store, alertmanager_url=[url], **trusting):
        await eventually(lambda: alertmanager.passed_on("firing"), "its receiver")


async def test_any_name_is_accepted(store, clock, alertmanager):
    odd = ["<!channel>", "\x1b[31m\x7f", "é" * 5000, "{{ .Labels }}", " "]
    await store.write(
        *(e for n, text in enumerate(odd) for e in breaks(clock, f"t{n}", f"{text}.", job=text))
    )
    async with notifying(store, alertmanager_url=[alertmanager.url]):
        alerts = await firing(alertmanager, len(odd))
    texts = [text for each in alerts for text in (each["labels"] | each["annotations"]).values()]
    assert all(text.isprintable() or "\u200b" in text for text in texts)
    assert not any("<" in text or len(text) > 600 for text in texts)
