"""From events to a webhook and a mail server, through Apprise."""

import logging
from contextlib import closing

import pytest

from tests.annotations.support import annotate, hide
from tests.incidents.support import DAY, open_ones
from tests.notifying.support import breaks, metric, notifying, owned, recovers, told
from tests.notifying.targets import SECRET, Webhook
from tests.operations.test_rebuild import run_rebuild
from tests.support.events import facet
from tests.support.waiting import eventually


def failing_with(message):
    return {"run_facets": {"errorMessage": facet(message=message, programmingLanguage="python")}}


async def test_it_says_what_broke_why_and_whose_it_is_and_then_that_it_is_fixed(store, clock, webhook):
    await store.write(
        *breaks(clock, "orders", "team:sales", **failing_with("disk full")),
        clock.event([owned("orders", "team:sales")], [owned("revenue", "team:finance")], 60, job="sum"),
    )
    (id,) = await open_ones(store, "incident_id")
    async with notifying(store, notify=webhook.url) as site:
        assert await told(webhook, 1) == ["Job failed: make_orders"]
        what, *rest = webhook.received[0]["message"].splitlines()
        assert what.endswith("disk full")
        assert rest == [
            "Affects: 2 datasets: orders, revenue",
            "Owners: team:sales",
            "Owners downstream: team:finance",
            "Namespace: bakery",
            f"Opened: {clock.ago(10):%Y-%m-%d %H:%M} UTC",
            f"https://lineage.example.com/incidents/{id}",
            f"To stop reminders: ingester incidents ack {id}",
        ]

        await store.write(recovers(clock, "orders"))
        await site.knows_of(0)
    assert webhook.titles[1:] == ["Fixed: make_orders (job failed)"]
    assert [each["type"] for each in webhook.received] == ["failure", "success"]


async def test_an_owner_hears_of_its_own_and_of_what_affects_them(store, clock, mailbox):
    urls = " ".join(
        f"team:{each}={mailbox.url(f'{each}@example.com')}" for each in ("sales", "finance", "hr")
    )
    await store.write(
        *breaks(clock, "orders", "team:sales"),
        *breaks(clock, "logs"),
        clock.event([owned("orders", "team:sales")], [owned("revenue", "team:finance")], 60, job="sum"),
    )
    async with notifying(store, notify=urls):
        await told(mailbox, 2)
        await store.write(*breaks(clock, "staff", "team:hr"))
        await told(mailbox, 3)
    mail = {each["To"]: each for each in mailbox.received}
    assert {to: each["Subject"] for to, each in mail.items()} == {
        "sales@example.com": "Job failed: make_orders",
        "finance@example.com": "Job failed: make_orders",
        "hr@example.com": "Job failed: make_staff",
    }
    assert "Yours: 1 dataset: revenue" in mail["finance@example.com"].get_body(["plain"]).get_content()


async def test_a_failure_that_a_retry_fixes_within_the_hold_is_not_told(store, clock, webhook):
    async with notifying(store, notify=webhook.url, notify_after=3600) as site:
        await store.write(*breaks(clock, "t"), *breaks(clock, "u"))
        await site.knows_of(2)
        await store.write(recovers(clock, "t"))
        await site.knows_of(1)
    await store.connection.execute("UPDATE store.notices SET noticed_at = noticed_at - interval '1 hour'")
    async with notifying(store, notify=webhook.url, notify_after=1):
        assert await told(webhook, 1) == ["Job failed: make_u"]


async def test_a_backfill_tells_only_what_still_stands_at_its_end(store, clock, webhook):
    async with notifying(store, is_behind=True, notify=webhook.url) as site:
        await store.write(*breaks(clock, "t", ago=3 * DAY), *breaks(clock, "u", ago=3 * DAY))
        await site.knows_of(2)
        await eventually(lambda: metric("ingester_notifications_held_seconds") > 0.3, "a few looks")
        await store.write(recovers(clock, "t", 2 * DAY))
        site.is_behind = False
        assert await told(webhook, 1) == ["Job failed: make_u"]


async def test_a_rebuild_and_a_new_sender_repeat_nothing(store, clock, webhook):
    await store.write(*breaks(clock, "t"))
    async with notifying(store, notify=webhook.url):
        await told(webhook, 1)
        await run_rebuild(store)
    async with notifying(store, notify=webhook.url.replace(SECRET, "renewed")):
        await store.write(*breaks(clock, "u"))
        assert await told(webhook, 2) == ["Job failed: make_t", "Job failed: make_u"]


async def test_one_that_is_withdrawn_is_not_said_to_be_fixed(store, clock, webhook):
    await store.write(*breaks(clock, "t"))
    async with notifying(store, notify=webhook.url):
        await told(webhook, 1)
        await annotate(store, hide("make_t", "job"))
        assert (await told(webhook, 2))[1] == "Withdrawn, not fixed: make_t (job failed)"
    assert webhook.received[1]["type"] == "warning"


async def test_a_stuck_run_that_then_fails_is_no_all_clear(store, clock, webhook):
    await store.write(*clock.regular("a", "s", 260), clock.event("a", "s", 202, "START", run=7))
    async with notifying(store, notify=webhook.url):
        await eventually(lambda: catch_up(store, webhook), "the stuck run")
        await store.write(clock.event("a", "s", 1, "FAIL", run=7))
        assert await told(webhook, 3) == [
            "Job stuck: make_s",
            "Job failed: make_s",
            "Closed, not fixed: make_s (job stuck)",
        ]


async def catch_up(store, webhook):
    await store.catch_up()
    return webhook.received


async def test_many_at_once_are_one_digest_with_the_widest_first(store, clock, webhook):
    names = [f"t{number}" for number in range(120)]
    await store.write(
        *(each for name in names for each in breaks(clock, name)),
        clock.event([owned("t77")], "xyz", 60, job="wide"),
    )
    async with notifying(store, notify=webhook.url) as site:
        await told(webhook, 1)
        await store.write(*(recovers(clock, name) for name in names))
        await site.knows_of(0)
    assert webhook.titles == ["120 incidents opened", "120 incidents closed, all fixed"]
    *shown, rest = webhook.received[0]["message"].split("\n\n")
    assert shown[0].startswith("Job failed: make_t77 (affects 4)")
    assert rest.startswith(f"{120 - len(shown)} more not shown")


async def test_reminders_go_on_until_it_is_acknowledged(store, clock, webhook):
    await store.write(*breaks(clock, "t"), *breaks(clock, "u"))
    async with notifying(store, notify=webhook.url, notify_again_after=0.3):
        assert (await told(webhook, 2))[:2] == ["2 incidents opened", "2 incidents still open"]
        await store.connection.execute(
            "INSERT INTO store.incident_acks SELECT incident_id FROM lineage.incidents WHERE name = 'make_t'"
        )
        await eventually(lambda: "Still open. Job failed: make_u" in webhook.titles, "a reminder of one")
        await store.write(recovers(clock, "t"))
        await eventually(lambda: "Fixed: make_t (job failed)" in webhook.titles, "the all-clear")


@pytest.mark.parametrize("mode", [503, 401, "drop"])
async def test_a_target_that_was_away_hears_what_changed_and_holds_up_no_other(
    store, clock, webhook, caplog, mode
):
    caplog.set_level(logging.DEBUG)
    await store.write(*breaks(clock, "t"))
    with closing(Webhook()) as other:
        async with notifying(store, notify=f"{webhook.url} {other.url}"):
            await told(webhook, 1)
            webhook.mode = mode
            await store.write(recovers(clock, "t"), *breaks(clock, "u"), *breaks(clock, "v"))
            await told(other, 3)
            await store.write(recovers(clock, "v"))
            await told(other, 4)
            await eventually(
                lambda: metric("ingester_notifications_waiting", target="json") == 2, "the gauge"
            )
            webhook.mode = "ok"
            assert (await told(webhook, 3))[1:] == ["Job failed: make_u", "Fixed: make_t (job failed)"]
    assert "Cannot notify json, and will try again" in caplog.text
    assert mode == "drop" or f"it answered {mode}" in caplog.text
    assert SECRET not in caplog.text and webhook.address not in caplog.text


async def test_mail_waits_for_its_server_and_an_event_adds_no_header_or_markup(store, clock, mailbox):
    job = "x\r\nBcc: eve@example.com"
    await store.write(*breaks(clock, "t", job=job, **failing_with('<a href="https://example.com">@here</a>')))
    mailbox.is_away = True
    async with notifying(store, notify=mailbox.url("ops@example.com"), page_url=None):
        await eventually(lambda: mailbox.attempts > 1, "a second attempt")
        mailbox.is_away = False
        await told(mailbox, 1)
    (mail,) = mailbox.received
    assert mail["Bcc"] is None and mail["To"] == "ops@example.com"
    for part in mail.walk():
        if not part.is_multipart():
            assert not any(each in part.get_content() for each in ("<a ", "://", "@here", "example.com"))


async def test_of_two_senders_one_sends(store, clock, webhook):
    async with notifying(store, notify=webhook.url) as site, notifying(store, notify=webhook.url):
        await store.write(*breaks(clock, "t"))
        await told(webhook, 1)
        await store.write(recovers(clock, "t"))
        await site.knows_of(0)
    assert webhook.titles == ["Job failed: make_t", "Fixed: make_t (job failed)"]
