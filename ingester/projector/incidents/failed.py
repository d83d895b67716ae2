"""Works out the incidents of each subject whose failures have changed."""

from collections.abc import Iterable

from ingester.projector.incidents import ledger
from ingester.projector.queue import Work
from ingester.projector.session import Session, columns
from ingester.rules.basics import ALWAYS, NEVER, Id
from ingester.rules.incidents import Incident
from ingester.rules.incidents import failed as rules
from ingester.rules.incidents.failed import Failed, Particulars


async def find_more(session: Session, work: Work) -> None:
    """Whether a job that never succeeded has an incident depends on its parents, and on what it missed."""
    if work.revisits:  # the job may have been hidden or shown
        for subject, until in await session.fetch("incidents.episodes_of", list(work.runs)):
            work.episodes.setdefault(subject, set()).add(until)
    rows = await session.fetch("incidents.beside_failures", *columns(work.echoing, 2))
    moved = [(node, *sorted(times)) for node, times in work.restated.items()]
    moved += [(node, ALWAYS, NEVER) for node in work.reflagged]  # no one waits for a temporary one
    for (subject,) in rows + await session.fetch("incidents.made_up_for", *columns(moved, 3)):
        work.episodes.setdefault(subject, set()).add(NEVER)


async def project(session: Session, work: Work, subjects: list[Id]) -> None:
    spans = _spans(work, subjects)
    failures = await session.rows(Failed, "incidents.failures", *spans)
    works = {each.work_id: (each.work_id, each.run_id, each.job_id) for each in sorted(failures)}
    outputs = dict(map(tuple, await session.fetch("incidents.outputs", *columns(works.values(), 3))))
    episodes = {rules.latest(each)[1:3]: each for each in rules.episodes(failures, outputs)}
    asked = [(*key, *rules.last_message(each)[1:3]) for key, each in episodes.items()]
    found = [
        rules.incident(episodes[row[:2]], Particulars(*row[2:]))
        for row in await session.fetch("incidents.particulars", *columns(asked, 4))
    ]
    stored = await session.rows(Incident, "incidents.of_subjects", *spans, ["failed", "test_failed"])
    await ledger.replace(session, stored, filter(None, found), is_repair=work.repairs)


def _spans(work: Work, subjects: Iterable[Id]) -> list[list[object]]:
    """ALWAYS stands for all of a subject's episodes."""
    spans = []
    for id in subjects:
        ends = work.episodes[id]
        spans += [(id, ALWAYS, NEVER)] if ALWAYS in ends else [(id, end, end) for end in ends]
    return columns(spans, 3)
