SELECT
    (SELECT count(*) FROM lineage.events) AS events,
    (SELECT count(*) FROM lineage.runs) AS runs,
    (SELECT coalesce(sum(event_count), 0)::bigint FROM lineage.runs) AS events_merged_into_runs,
    (SELECT count(*) FROM lineage.run_inputs) AS run_inputs,
    (SELECT count(*) FROM lineage.run_outputs) AS run_outputs,
    (SELECT count(*) FROM lineage.run_facets) AS run_facets,
    (SELECT count(*) FROM lineage.jobs) AS jobs,
    (SELECT count(*) FROM lineage.datasets) AS datasets,
    (SELECT count(*) FROM lineage.dead_letters) AS dead_letters
