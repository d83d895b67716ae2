import json
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from tests.archive.support import day, whole_run
from tests.store.platform import platform
from tests.support.rig import Rig, environment_with, run_command
from tests.support.servers import fresh_database

EVENTS = [*whole_run(1, 1), *whole_run(2, 2), *platform("old", day(3), 10)]
OLD = "--older-than", "30d"


async def test_archive_look_and_restore_to_an_empty_site(site, kafka, postgres, prefix, tmp_path):
    await site.store.write(*EVENTS)
    ids = await site.store.rows(
        "SELECT event_id FROM lineage.events WHERE event_time >= '2020-01-02' ORDER BY 1"
    )

    done = run_command("archive", "run", *OLD, "--json", **site.variables)

    assert done.returncode == 0, done.stderr
    assert (json.loads(done.stdout)["written"]["events"], await site.count()) == (len(EVENTS), 0)
    await site.store.write(*whole_run(3, 1))
    status = json.loads(run_command("archive", "status", "--json", **site.variables).stdout)
    events = status["tables"][0]
    assert (events["rows"], events["first_day"], events["last_day"]) == (10, "2020-01-01", "2020-01-03")
    assert (status["postgres"]["events"], status["postgres"]["events_to_archive"]) == (2, 2)
    assert "left for the next run: 2 events" in run_command("archive", "status", **site.variables).stdout

    with fresh_database(postgres) as url, closing(Rig(kafka.brokers, url, prefix, tmp_path)) as empty:
        restore = "archive", "restore", "--since", day(2)
        place = site.variables["archive"]
        assert "Sent 1 event to" in empty.command(*restore, "--until", day(2, 11), archive=place).stdout
        assert "Sent 8 events to" in empty.command(*restore, archive=place).stdout
        assert empty.command("run", "--until-idle").returncode == 0
        assert empty.query("SELECT event_id FROM lineage.events ORDER BY 1") == ids
        assert b"run:bakery/bake" in {each.key() for each in empty.messages("events")}


async def test_a_plain_prune_destroys_only_what_the_archive_has_unless_told(site):
    unset = {"database_url": site.variables["database_url"]}
    await site.store.write(*EVENTS)
    assert (
        "warning: the archive may lack 10" in run_command("prune", *OLD, "--dry-run", **site.variables).stderr
    )
    refused = run_command("prune", *OLD, **site.variables)
    assert (refused.returncode, await site.count()) == (1, 10)
    assert "may lack 10 of the events" in refused.stderr

    await site.copy()
    assert "archive has 10 of those too" in run_command("archive", "status", **site.variables).stdout
    assert run_command("prune", *OLD, **unset).returncode == 0
    await site.store.write(*whole_run(3, 1))
    assert (run_command("prune", *OLD, **unset).returncode, await site.count()) == (1, 2)

    assert run_command("prune", *OLD, "--unarchived-too", **unset).returncode == 0
    assert (await site.count(), len(site.rows("events"))) == (0, 10)
    await site.store.write(*whole_run(3, 1))
    await site.prune()
    assert await site.count() == 2  # it was told only once


async def test_a_folder_that_is_gone_or_moved_is_not_taken_for_a_new_archive(site, tmp_path):
    await site.store.write(*EVENTS)
    await site.copy()
    shutil.copytree(site.variables["archive"], tmp_path / "copy")

    moved = run_command("archive", "run", *OLD, **site.variables | {"archive": tmp_path / "copy"})
    shutil.rmtree(site.variables["archive"])
    gone = run_command("archive", "run", *OLD, **site.variables)

    assert (gone.returncode, moved.returncode, await site.count()) == (1, 1, 10)
    assert "`ingester archive forget`" in gone.stderr and "can be used only there" in moved.stderr
    assert "Forgot" in run_command("archive", "forget", **site.variables).stdout
    assert (await site.run())["events"] == 10


@pytest.mark.parametrize(
    ("arguments", "place", "problem"),
    [
        (("run", *OLD), "", "INGESTER_ARCHIVE (--archive) is not set"),
        (("run", *OLD), "s3://bucket/lineage", "must be a folder, or catalog:NAME"),
        (("run", *OLD), "catalog:unheard", "PYICEBERG_CATALOG__UNHEARD__URI"),
        (("run", *OLD), __file__, "cannot make the tables in"),
        (("restore", "--since", "1d"), "nowhere", "there is no archive"),
        (("restore", "--since", "1d", "--until", "2d"), "nowhere", "--until must be after --since"),
    ],
)
async def test_a_mistake_gets_one_line_and_nothing_is_pruned(site, arguments, place, problem):
    await site.store.write(*EVENTS[:2])

    done = run_command("archive", *arguments, **site.variables | {"archive": place})

    assert (done.returncode, done.stderr.count("\n"), await site.count()) == (1, 1, 2), done.stderr
    assert problem in done.stderr


def test_without_the_extra_the_command_loads_and_says_what_to_install():
    without = (
        "import sys; sys.modules.update(pyiceberg=None, pyarrow=None, sqlalchemy=None); "
        "from ingester.cli import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", without, "archive", "status"],
        env=environment_with(archive="anywhere"),
        capture_output=True,
        text=True,
    )

    assert done.returncode == 1
    assert "pip install '.[archive]'" in done.stderr
