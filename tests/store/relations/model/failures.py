"""What failed, one row for each cause, and what each should have written."""

import re
from datetime import timedelta

from tests.store.relations.model.core import failed_parts, has_failed, is_same_work, nodes_of, retries
from tests.store.relations.model.edges import graph_of
from tests.store.relations.model.facets import sent_results
from tests.store.relations.model.graph import writes
from tests.store.relations.model.history import RELATIONS, grouped, id_of, usable
from tests.store.relations.model.outcomes import ENDED, is_stream, judged, map_index, parts


class Failures:
    def __init__(self, history):
        self.history, self.graph = history, graph_of(history)
        self.runs = {row["run_id"]: row for row in RELATIONS["runs"](history)}
        self.written = grouped(writes(history), lambda write: history.canonical(write["name"]))
        results = RELATIONS["quality_assertions"](history)
        tested = {row["run_id"] for row in results if not row["success"] and row["severity"] != "warn"}
        for run in self.runs:
            own, jobs = judged(history, run), {event.job for event in history.runs[run]}
            if any(self.tests(own, False, job) - self.tests(own, True, job) for job in jobs):
                tested.add(run)
        self.failing = [run for run in self.runs if has_failed(history, run) or run in tested]
        self.parts = {run: failed_parts(history, run) for run in self.failing}
        self.unresolved = [run for run in self.failing if not self.is_fixed(run)]
        own = [run for run in self.unresolved if not self.is_echo(run)]
        self.causes = [run for run in own if not any(run in self.above(other) for other in own)]
        self.cause_parts = [
            part
            for run in self.failing
            for part in self.parts[run]
            if run in self.causes or (has_failed(history, run) and not part.has_failed)
        ]

    def ended(self, part):
        return part.ended_at or part.last_seen

    def own_job(self, part):
        """None if it stands for its whole run."""
        is_part = part in parts(self.history, part.run).values()
        return part.job if is_part and (part.has_failed or self.tests(part, False)) else None

    def kind(self, part):
        return self.history.job_type(part.job).get("jobType")

    def message(self, part):
        if not parts(self.history, part.run):
            return self.runs[part.run]["error_message"]
        own = [e for e in self.history.runs[part.run] if e.job == part.job and e.type in ("FAIL", "ABORT")]
        messages = [usable(event.run_facets, "errorMessage").get("message") for event in own]
        return next(filter(None, reversed(messages)), None)

    def parent(self, run):
        return self.runs[run]["parent_run_id"] if run in self.runs else None

    def above(self, run):
        chain = [run]
        while (parent := self.parent(chain[-1])) and parent not in chain:
            chain.append(parent)
        return chain[1:]

    def root(self, run):
        chain = [run, *self.above(run)]
        return min((each for each in chain if each in self.above(self.parent(each))), default=chain[-1])

    def nodes(self, part, side):
        return nodes_of(self.history, part.run, side, self.own_job(part))

    def is_fixed(self, run):
        """It or a failed run above it was tried again, or a run above it was cleared and then ended well."""
        chain = [run, *self.above(run)]
        tried_again = [each for failed in chain[:-1] for each in retries(self.history, failed)]
        return any(each.outcome in ENDED or each.running for each in tried_again) or any(
            self.runs[each]["outcome"] == "COMPLETE"
            and not parts(self.history, each)
            and any(
                e.type in ("FAIL", "ABORT") and e.time >= self.leading(run).first_seen
                for e in self.history.runs[each]
            )
            for each in chain[1:]
            if each in self.runs
        )

    def leading(self, run):
        """The part that stands for a shared run in its tree."""
        return max(self.parts[run], key=lambda part: (part.has_failed, id_of(part.job)))

    def is_echo(self, run):
        own, parent = self.leading(run), self.parent(run)
        message, parents = self.message(own), parent in self.unresolved and self.message(self.leading(parent))
        if self.kind(own) in ("SQL", "QUERY") and parent in self.unresolved and message in (None, parents):
            return True
        in_its_tree = [self.leading(each) for each in self.unresolved if self.root(each) == self.root(run)]
        return (
            own.outcome == "ABORT"
            and (not message or bool(parents))
            and any(each.outcome != "ABORT" for each in in_its_tree)
        )

    def failed_tests(self, part):
        if self.message(part) and self.kind(part) != "TEST" and part.outcome != "COMPLETE":
            return []
        own = [
            result
            for event, *_, result in sent_results(self.history)
            if event.run == part.run and self.own_job(part) in (None, event.job)
        ]
        return sorted({each.get("name", each["assertion"]) for each in own if not each["success"]})

    def tests(self, part, success, job=None):
        """Each (dataset, test) that it passed or failed, less those that only warn."""
        return {
            (name, (owner, *map(result.get, ("name", "assertion", "column"))))
            for event, name, owner, result in sent_results(self.history)
            if (event.run, event.job) == (part.run, job or part.job) and name and result["success"] == success
            if success or result.get("severity") != "warn"
        }

    def work(self, part):
        kind, outputs, index = self.kind(part), self.nodes(part, "output"), map_index(self.history, part.run)
        if kind == "TEST" and (tests := self.failed_tests(part)):
            return "test", tuple(tests), self.nodes(part, "input"), index
        if kind == "MODEL" and outputs:
            return "model", outputs, index
        tested = part.has_failed or (tuple(self.failed_tests(part)), self.nodes(part, "input"))
        return self.history.canonical_job(part.job), outputs, tested, index

    def succeeded_at(self, part):
        """When the same work next ended well, its tests next passed, or a model's table was written."""
        history = self.history
        everyone = [
            each for run in self.runs for each in parts(history, run).values() or [judged(history, run)]
        ]
        later = sorted(
            (each for each in everyone if each.run != part.run and each.first_seen >= self.ended(part)),
            key=lambda each: (each.first_seen, each.run),
        )
        times = [e.succeeded_at for e in later if e.succeeded_at and self.makes_up_for(part, e)][:1]
        takeovers = sorted(
            (each.first_seen, each.run, max(each.succeeded_at, self.ended(part)))
            for each in everyone
            if part.running and each.running and not parts(history, each.run)
            if part.first_seen < each.first_seen < self.ended(part) < each.at
            and each.job == part.job
            and self.makes_up_for(part, each)
        )
        times = [at for *_, at in takeovers[:1]] or times
        times *= part.has_failed
        only_tested = self.failed_tests(part) and not nodes_of(history, part.run, "output", part.job)
        if self.kind(part) == "TEST" or not part.has_failed or only_tested:
            passes = [self.next_pass(part, *each) for each in self.tests(part, False)]
            times += [max(passes)] if passes and all(passes) else []
        if not times and part.has_failed and self.kind(part) == "MODEL":
            times = [
                write["at"]
                for node in nodes_of(history, part.run, "output", part.job)
                for write in self.written.get(node, ())
                if write["run"] != part.run and not write["is_bare"]
                if judged(history, write["run"], write["job"]).first_seen >= self.ended(part)
            ]
        return min(times, default=None)

    def makes_up_for(self, failed, other):
        history = self.history
        if failed.job == other.job and not is_stream(history, failed.job):
            return is_same_work(history, failed, other)
        mine, theirs = (
            (
                history.canonical_job(e.job),
                map_index(history, e.run),
                nodes_of(history, e.run, "output", e.job),
            )
            for e in (failed, other)
        )
        return mine[:2] == theirs[:2] and (mine[2] <= theirs[2] or is_stream(history, failed.job))

    def next_pass(self, part, name, test):
        history, found = self.history, []
        used = [each for side in ("input", "output") for each in history.run_uses(side).items()]
        for (run, job, read), uses in used:
            own = judged(history, run, job)
            if history.canonical(read) == history.canonical(name) and own.first_seen >= self.ended(part):
                passed = self.tests(own, True, job) - self.tests(own, False, job)
                if (read, test) in passed:
                    found.append((uses[0].time, run, own.at))
        return min(found)[2] if found else None

    def rows(self, since):
        recent = [each for each in self.cause_parts if self.ended(each) >= since]
        recent.sort(key=lambda each: (self.ended(each), each.run, -id_of(each.job).int))
        for same_work in grouped(recent, self.work).values():
            gists = {each: re.sub(r"\d", "", text) for each in same_work if (text := self.message(each))}
            usual = next(reversed(gists.values()), None)
            for same in grouped(same_work, {each: gists.get(each, usual) for each in same_work}.get).values():
                last = [same[-1], *(each for each in same if not self.succeeded_at(each))][-1]
                yield {
                    "run_id": last.run,
                    "job_name": last.job[1],
                    "outcome": last.outcome,
                    "failed_at": self.ended(last),
                    "message": next((self.message(each) for each in same[::-1] if each in gists), None),
                    "failed_tests": self.failed_tests(last),
                    "root_run_id": self.root(last.run),
                    "times": len(same),
                    "first_failed_at": self.ended(same[0]),
                    "succeeded_at": self.succeeded_at(last),
                }

    def should_have_written(self, part):
        """Each node, with since when. One that names none answers for the failed runs above it too."""
        found = dict.fromkeys(self.own_to_write(part), self.missed_since(part))
        if not part.has_failed or self.kind(part) == "TEST" or self.unfinished(part):
            return found
        above = [e for run in self.above(part.run) for e in self.parts.get(run, ()) if e.has_failed]
        for each in sorted(above, key=self.missed_since, reverse=True):
            units = [unit for unit in self.graph.units if (unit.run, unit.job) == (each.run, each.job)]
            if self.kind(each) != "TEST":
                found |= dict.fromkeys(self.outputs(units), self.missed_since(each))
        return found

    def own_to_write(self, part):
        run = part.run
        if self.kind(part) == "TEST":
            return {
                node
                for other, own in self.parts.items()
                for each in own
                if each.outcome == "ABORT" and each.has_failed and self.kind(each) != "TEST"
                if self.parent(run) and self.parent(other) == self.parent(run)
                if nodes_of(self.history, other, "input") & nodes_of(self.history, run, "input")
                for node in nodes_of(self.history, other, "output", each.job)
            }
        if not part.has_failed:
            return set()
        named = self.unfinished(part)
        if named or self.succeeded_at(part):
            return named
        good = [unit for unit in self.graph.units if unit.job == part.job and unit.status == "completed"]
        usual = self.outputs(sorted(good, key=lambda unit: (unit.at, unit.run))[-1:])
        own = [judged(self.history, each) for each in self.runs]
        ended_well = [(e.first_seen, e.run) for e in own if (e.job, e.outcome) == (part.job, "COMPLETE")]
        if usual or not ended_well or run not in self.causes:
            return usual
        return self.written_below(max(ended_well)[1]) - self.written_below(run)

    def written_below(self, run):
        done = [
            write
            for write in self.graph.writes
            if write.unit.status == "completed" and run in self.above(write.unit.run)
            if self.history.job_type(write.unit.job).get("jobType") != "TEST"
        ]
        return {w.node for w in done if w.target.is_listed and w.is_write} - {
            w.node for w in done if w.is_drop
        }

    def unfinished(self, part):
        run = part.run
        others = {(run, each.job) for each in self.parts[run]} - {(run, part.job)}
        family = [u for u in self.graph.units if u.run and run in (u.run, *self.above(u.run))]
        return self.outputs(
            [
                unit
                for unit in family
                if (unit.run, unit.job) == (run, part.job)
                or (unit.status != "completed" and (unit.run, unit.job) not in others)
            ]
        )

    def outputs(self, units):
        return {
            write.node
            for write in self.graph.writes
            if write.unit in units and write.target.is_listed and write.is_alive
        }

    def missed_since(self, part):
        return self.ended(part) + timedelta(microseconds=1) if part.running else part.first_seen

    def missed(self, run):
        """What it should have written, and nothing has since."""
        return {
            node
            for part in self.parts[run]
            for node, since in self.should_have_written(part).items()
            if all(write["at"] < since for write in self.written.get(node, ()))
        }
