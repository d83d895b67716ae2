"""What failures have left stale, by following every path from each."""

from tests.store.relations.model.history import latest
from tests.store.relations.model.outcomes import is_stream, judged


class Stale:
    def __init__(self, failures):
        self.failures, self.history, graph = failures, failures.history, failures.graph
        self.steps = {
            (self.history.canonical(source), write.node)
            for write, source, _ in graph.edges
            if self.history.job_type(write.unit.job).get("jobType") != "TEST" and graph.is_current(write)
            if self.history.canonical(source) != write.node
        }

    def today(self):
        """For each stale dataset, the runs that it may be blamed on."""
        found = {}
        for cause in self.failures.cause_parts:
            for start in self.starts(cause):
                for node, recovery in self.along(*start):
                    if recovery is None and not self.history.is_temporary(node):
                        found.setdefault(node, set()).add(cause.run)
        return found

    def starts(self, cause):
        """Each node, with the time and run from which it is sound; None while it is not."""
        for node, since in self.failures.should_have_written(cause).items():
            yield node, self.next_write(node, since, None)
        for node in {name for name, _ in self.failures.tests(cause, False)}:
            earlier = [
                (each["at"], each["run"])
                for each in self.failures.written.get(self.history.canonical(node), ())
                if each["at"] <= self.failures.ended(cause) and not each["is_bare"]
            ]
            if earlier:
                yield self.history.canonical(node), max(earlier)

    def along(self, node, recovery, path=()):
        yield node, recovery
        for source, target in self.steps:
            if source == node and target not in path:
                waits = recovery and self.is_refreshed(target)
                yield from self.along(
                    target, self.next_write(target, *recovery) if waits else recovery, (*path, node)
                )

    def is_refreshed(self, node):
        history = self.history
        types = [
            latest(history.datasets.get(name, []), "facets", "datasetType").get("datasetType")
            for name in history.names.members(node)
        ]
        return node in self.failures.written and not history.is_temporary(node) and "VIEW" not in types

    def next_write(self, node, after, by):
        found = []
        for write in self.failures.written.get(node, ()):
            began = judged(self.history, write["run"], write["job"]).first_seen
            if write["at"] < after:
                continue
            if is_stream(self.history, write["job"]) and not write["is_bare"]:
                found.append((max(after, began), write["run"]))
            elif by in (None, write["run"]) or began >= after or write["is_bare"]:
                found.append((write["at"], write["run"]))
        return min(found, default=None)
