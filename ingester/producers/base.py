"""The questions that general code asks of a producer, with the answers for one that we do not know."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple


class Consumer(NamedTuple):
    """Something that reads a dataset and sends no events, such as a dashboard."""

    name: str
    kind: str | None


class RunDetails(NamedTuple):
    """What a producer's own run facet says."""

    map_index: int | None = None  # of an instance of a mapped task
    began_at: str | None = None  # as sent
    tasks: Mapping[str, str] | None = None  # each one's outcome, by what its job's name adds to this job's
    has_failed: bool = False  # though the event says COMPLETE
    warnings: Collection[str] = ()  # the event's assertions that only warn


class Producer:
    integration = ""  # as its `jobType` facet has it, in upper case
    url_marks: tuple[str, ...] = ()  # parts of an event's `producer`, for releases without that facet
    job_facet: str | None = None  # by which its jobs are known, if they have no `jobType`
    is_a_store = False  # a namespace that begins with its name is an address, and no mere label
    restarts = True  # a START that is later than a FAIL or ABORT begins a new attempt
    routes = False  # `sources_of` tells which inputs go to which output
    qualifies_tables = False  # so a source with a bare name in its column lineage is no table
    error_facet: str | None = None  # a run facet that it sends in place of `errorMessage`
    consumer_facet: str | None = None  # a dataset facet that lists what reads the dataset
    detail_facets: tuple[str, ...] = ()  # run facets that `run_details` reads
    order_facet: str | None = None  # a job or run facet that `task_order` reads
    view_facets: tuple[str, ...] = ()  # dataset facets that mark what only shows its sources
    object_facets: tuple[str, ...] = ()  # dataset facets that `table_of` reads
    application_type: str | None = None  # the type of the job of which all its others are statements
    query_id: str | None = None  # a pattern for the job names that it makes up, one for each query

    def error_message(self, sent: str) -> str:
        """What is worth reading of the text in its `error_facet`."""
        return sent

    def consumers(self, body: Mapping[str, Any]) -> list[Consumer] | None:
        """Those in its `consumer_facet`; None if that has the wrong shape."""
        return []

    def run_details(self, facet: str, body: Mapping[str, Any]) -> RunDetails:
        """Leaves out what has the wrong shape."""
        return RunDetails()

    def task_order(self, job: str, body: Mapping[str, Any]) -> list[tuple[str, str]]:
        """From a job's `order_facet`: pairs of jobs in its namespace, of which the first runs first."""
        return []

    def replaces(self, job_type: str | None) -> bool:
        """Whether each write of such a job replaces the whole dataset."""
        return False

    def wraps(self, job: str) -> bool:
        """Whether a run beside this job's makes its write, and reports that too."""
        return False

    def rewrites_rows(self, job: str) -> bool:
        """Whether an OVERWRITE by such a job leaves some of the dataset as it was."""
        return False

    def is_a_peek(self, field: str, type: str | None) -> bool:
        """Whether this, as the only field of an input of a run that writes nothing, is no real column."""
        return False

    def table_of(self, facet: str, body: Mapping[str, Any]) -> str | None:
        """The table or path that a dataset with one of its `object_facets` stands for, if any."""
        return None

    def asserted_as(self, test: str) -> tuple[str, ...]:
        """The names under which a test of the `test` facet may be repeated as a dataset's assertion."""
        return (test,)

    def dropped_name(self, name: str) -> str:
        """The dataset that a DROP of this name means."""
        return name

    def real_path(self, path: str, table_namespace: str) -> str | None:
        """Where a table lies, if this path and the namespace of its alias show a wrong guess at that."""
        return None

    def listed_in(self, namespace: str, name: str) -> Collection[str]:
        """The datasets that an input stands for, if its name is a list."""
        return ()

    def is_local_name(self, namespace: str, name: str) -> bool:
        return False

    def sources_of(
        self, job: str, output: str, inputs: Collection[str], outputs: Collection[str]
    ) -> Collection[str]:
        """Which of a run's inputs feed one of its outputs. All are names, without their namespaces."""
        return inputs
