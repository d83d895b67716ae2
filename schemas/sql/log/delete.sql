-- The steps of `ingester delete`. Each notes in `store.traces` what it leaves for the later ones.

CREATE FUNCTION store.begin_deleting(release text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM store.require_release(release);
    -- A frozen process must not keep the workers waiting, and plans must not follow the size of a new table.
    PERFORM set_config('idle_in_transaction_session_timeout', '30s', true), set_config('jit', 'off', true),
            set_config('enable_seqscan', 'off', true);
    IF EXISTS (SELECT FROM store.rebuild) THEN  -- it would put back what it has derived from the events
        RAISE 'a rebuild is under way; let it end, or end it with `ingester rebuild`, and run this again';
    END IF;
END $$;

CREATE FUNCTION store.note_traces(kind store.trace, ids uuid[]) RETURNS void
BEGIN ATOMIC
    INSERT INTO store.traces SELECT DISTINCT note_traces.kind, id FROM unnest(ids) AS id WHERE id IS NOT NULL ON CONFLICT DO NOTHING;
END;

CREATE FUNCTION store.events_of_jobs(job_ids uuid[]) RETURNS TABLE (id uuid) STABLE
BEGIN ATOMIC
    SELECT id FROM store.events WHERE run_id IS NULL AND job_id = ANY (job_ids)
    UNION ALL
    SELECT id FROM store.events
    WHERE run_id = ANY (ARRAY(SELECT id FROM store.runs WHERE job_id = ANY (job_ids) UNION SELECT id FROM store.runs WHERE job_conflict))
      AND job_id = ANY (job_ids);
END;

-- Every event that names one of these jobs or datasets, among others. No row tells which dataset a dataset event is about.
CREATE FUNCTION store.witnesses(job_ids uuid[], dataset_ids uuid[]) RETURNS TABLE (id uuid) STABLE
BEGIN ATOMIC
    SELECT id FROM store.events_of_jobs(job_ids)
    UNION
    SELECT id FROM store.events WHERE run_id = ANY (ARRAY(SELECT DISTINCT run_id FROM store.run_datasets WHERE dataset_id = ANY (dataset_ids)))
    UNION
    SELECT declared_by FROM store.run_evidence WHERE dataset_id = ANY (dataset_ids) AND NOT is_listed AND declared_by IS NOT NULL
    UNION
    SELECT id FROM store.events WHERE run_id IS NULL AND job_id IS NULL AND dataset_ids <> '{}';
END;

-- These runs are about to change, which bears on those next to them.
CREATE FUNCTION store.queue_with_relatives(ids uuid[]) RETURNS void
RETURN store.enqueue('backlog', ARRAY(
    SELECT unnest(ids)
    UNION SELECT parent_run_id FROM store.runs WHERE id = ANY (ids) AND parent_run_id IS NOT NULL
    UNION SELECT id FROM store.runs WHERE parent_run_id = ANY (ids)));

-- Takes events out of the log, with the datasets that they name and those that their facets mention. Returns the events
-- that must wait, because the projector has yet to merge what they said.
CREATE FUNCTION store.remove_events(ids uuid[], named uuid[], mentioned uuid[]) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    free uuid[];
    held uuid[];
    runs uuid[];
    emptied uuid[];
BEGIN
    PERFORM store.lock_catalog();
    PERFORM store.shut_out_writers();
    free := store.not_held(ARRAY(SELECT coalesce(run_id, id) FROM store.events WHERE id = ANY (ids)));
    SELECT coalesce(array_agg(id) FILTER (WHERE is_free), '{}'), coalesce(array_agg(id) FILTER (WHERE NOT is_free), '{}'),
           coalesce(array_agg(DISTINCT run_id) FILTER (WHERE is_free AND run_id IS NOT NULL), '{}')
    INTO ids, held, runs
    FROM (SELECT id, run_id, coalesce(run_id, id) IN (SELECT unnest(free)) AS is_free FROM store.events WHERE id = ANY (ids)) AS each;

    INSERT INTO store.deleted_events SELECT id, job_id, event_time FROM store.events WHERE id = ANY (ids) ON CONFLICT DO NOTHING;
    PERFORM store.note_traces('job', ARRAY(SELECT job_id FROM store.events WHERE id = ANY (ids))),
            store.note_traces('dataset', named), store.note_traces('name', mentioned);
    emptied := store.delete_events('{}', ids);
    emptied := emptied || ARRAY(SELECT id FROM unnest(runs) AS id WHERE store.is_orphan(id));
    PERFORM store.note_traces('run', ARRAY(SELECT unnest(runs) EXCEPT SELECT unnest(emptied)));
    PERFORM store.queue_with_relatives(emptied);
    PERFORM store.delete_runs(emptied);
    DELETE FROM store.event_counts WHERE (quarter, namespace_key, event_type) IN (
        SELECT quarter, namespace_key, event_type FROM store.event_counts
        WHERE quarter = ANY (ARRAY(SELECT DISTINCT store.start_of('15 minutes', event_time) FROM store.deleted_events WHERE id = ANY (ids)))
        GROUP BY 1, 2, 3 HAVING sum(count) = 0);
    RETURN held;
END $$;

-- Removes those of these datasets that no event names and nothing mentions.
CREATE FUNCTION store.delete_unused_names(ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM store.lock_catalog();
    PERFORM store.shut_out_writers();
    ids := store.not_held(ARRAY(SELECT id FROM store.datasets WHERE id = ANY (ids) AND first_seen IS NULL));
    DELETE FROM store.spared WHERE id = ANY (ids);  -- by the last prune
    WITH gone AS (
        DELETE FROM store.datasets d
        WHERE id = ANY (ids) AND NOT store.is_in_use('-infinity', id) AND NOT EXISTS (SELECT FROM store.aliases WHERE alias_id = d.id)
        RETURNING id)
    SELECT ARRAY(TABLE gone) INTO ids;
    PERFORM store.enqueue('backlog', name_ids => ids);
END $$;
