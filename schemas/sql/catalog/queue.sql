-- Tells the projector what to look at again. A batch queues its own row: see `store.write_batch`.

-- In rows of a size that one pass can take beside the workers' batches. Runs of one job should come together, and in
-- order of time, since a dataset is worked out again from its earliest change on.
CREATE FUNCTION store.enqueue(
    urgency store.urgency, run_ids uuid[] DEFAULT '{}', job_ids uuid[] DEFAULT '{}', name_ids uuid[] DEFAULT '{}',
    dataset_ids uuid[] DEFAULT '{}', queued_at timestamptz DEFAULT clock_timestamp(), due_at timestamptz DEFAULT '-infinity'
) RETURNS void
BEGIN ATOMIC
    INSERT INTO store.queue (urgency, queued_at, due_at, run_ids, job_ids, name_ids, dataset_ids)
    SELECT urgency, queued_at, due_at, run_ids[2000 * n + 1 : 2000 * n + 2000], job_ids[2000 * n + 1 : 2000 * n + 2000],
           name_ids[2000 * n + 1 : 2000 * n + 2000], dataset_ids[500 * n + 1 : 500 * n + 500]
    FROM generate_series(0, ceil(greatest(cardinality(run_ids), cardinality(job_ids), cardinality(name_ids),
                                          4 * cardinality(dataset_ids)) / 2000.0)::integer - 1) AS n;
END;

-- What a rebuild ends with, and a migration that changes the catalog. It names all that the catalog has too, so that a
-- row that no fact supports goes.
CREATE FUNCTION store.queue_everything() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM store.queue WHERE urgency IN ('repair', 'sweep');
    DELETE FROM store.statements WHERE problem IS NOT NULL;
    DELETE FROM store.failing_jobs;
    PERFORM store.add_site_names();
    PERFORM store.enqueue('repair', name_ids => ARRAY(SELECT id FROM store.datasets));
    PERFORM store.enqueue('repair', job_ids => ARRAY(SELECT id FROM store.jobs UNION SELECT job_id FROM store.job_kinds));
    PERFORM store.enqueue('repair', ARRAY(
        SELECT id FROM store.runs ORDER BY first_event_at) || ARRAY(
        SELECT run_id FROM store.run_evidence WHERE declared_at IS NOT NULL GROUP BY run_id ORDER BY min(declared_at)) || ARRAY(
        (SELECT run_id FROM store.job_version_runs UNION SELECT run_id FROM store.failed_runs UNION SELECT run_id FROM store.run_attempts
         UNION SELECT id FROM store.run_parts UNION SELECT id FROM store.ruled_successes)
        EXCEPT (SELECT id FROM store.runs UNION ALL SELECT run_id FROM store.run_evidence WHERE declared_at IS NOT NULL)));
    PERFORM store.enqueue('repair', dataset_ids => ARRAY(
        SELECT id FROM store.datasets UNION SELECT dataset_id FROM store.member_facts
        UNION SELECT dataset_id FROM store.member_schemas UNION SELECT node_id FROM store.node_states
        UNION SELECT node_id FROM store.node_schemas UNION SELECT node_id FROM store.node_intervals
        UNION SELECT node_id FROM store.creations UNION SELECT node_id FROM store.wrapped_writes
        UNION SELECT node_id FROM store.carried UNION SELECT node_id FROM store.carried_schemas
        UNION SELECT node_id FROM store.node_fields));
    INSERT INTO store.queue (urgency) VALUES ('sweep');
END $$;

-- For whoever changes canonical names in place of the projector. Take it before shutting the workers out.
CREATE FUNCTION store.lock_catalog() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    LOCK store.catalog_lock IN EXCLUSIVE MODE;
END $$;
