"""From the name in an address to the dataset or job that a view is about."""

from dataclasses import replace

from ingester.http.page.addresses import View
from ingester.http.page.problems import Ambiguous, missing
from ingester.queries import glances
from ingester.queries.pool import Snapshot
from ingester.queries.resolve import canonical, field_named


async def canonical_view(reading: Snapshot, view: View) -> View:
    """Any spelling leads to the same view, of a column's name too."""
    if view.of_schema:
        if not await glances.under(reading, view.namespace, view.name, 1):
            raise missing("schema")
        return view
    if view.of_job:
        if not await glances.jobs(reading, [view.subject]):
            raise missing("job")
        return view
    found = await canonical(reading, view.namespace, view.name)
    if not found:
        raise missing("dataset")
    if len(found) > 1:
        raise Ambiguous(found)
    column = view.column and (await field_named(reading, found[0], view.column) or view.column)
    return replace(view, namespace=found[0].namespace, name=found[0].name, column=column)
