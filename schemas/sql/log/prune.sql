-- The steps of `ingester prune`. The command finds candidates with no lock; each step then shuts the workers
-- out for a moment, checks its candidates again and deletes them. Every step leaves the database whole.

-- Leaves out what the changes in the queue still need. Call it with the workers shut out.
CREATE FUNCTION store.not_held(ids uuid[]) RETURNS uuid[] STABLE
RETURN ARRAY(SELECT unnest(ids) EXCEPT SELECT unnest(run_ids || held_ids) FROM store.queue WHERE changes IS NOT NULL);

-- The projector is told of them only when the last has gone, so that it works each dataset out once. If the prune is
-- abandoned, that is after an hour.
CREATE FUNCTION store.forget_pruned(ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO store.pruned_versions AS p
    SELECT shape_id, min(first_seen) FROM store.job_versions
    WHERE id = ANY (ARRAY(SELECT version_id FROM store.job_version_runs WHERE run_id = ANY (ids))) GROUP BY shape_id
    ON CONFLICT (shape_id) DO UPDATE SET first_seen = excluded.first_seen WHERE excluded.first_seen < p.first_seen;
    PERFORM store.enqueue('backlog', ids || ARRAY(SELECT DISTINCT parent_run_id FROM store.runs WHERE id = ANY (ids) AND parent_run_id IS NOT NULL),
                          due_at => now() + interval '1 hour');
    PERFORM store.delete_runs(ids);
END $$;

CREATE FUNCTION store.prune_runs(cutoff timestamptz, ids uuid[]) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    ids := ARRAY(SELECT id FROM store.runs WHERE id = ANY (ids) AND last_event_at < cutoff);
    PERFORM store.forget_pruned(ids || store.delete_events(ids, '{}'));
    RETURN cardinality(ids);
END $$;

CREATE FUNCTION store.prune_other_events(cutoff timestamptz, ids uuid[]) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM store.enqueue('backlog', dataset_ids => ARRAY(
        SELECT DISTINCT dataset_id FROM store.declared_schemas JOIN store.facet_history h ON h.id = schema_id
        WHERE declared_schemas.event_id = ANY (ids)));
    PERFORM store.forget_pruned(store.delete_events('{}', ids));
    RETURN cardinality(ids);
END $$;

CREATE FUNCTION store.prune_packs(cutoff timestamptz, ids uuid[]) RETURNS bigint RETURN store.scrub_packs(100);

-- Takes the ids of runs. A test that names no dataset goes with its run.
CREATE FUNCTION store.prune_tests(cutoff timestamptz, ids uuid[]) RETURNS bigint
BEGIN ATOMIC
    WITH gone AS (DELETE FROM store.test_results t WHERE dataset_id = store.nil_id() AND run_id = ANY (ids)
                    AND NOT EXISTS (SELECT FROM store.runs WHERE id = t.run_id) RETURNING run_id)
    SELECT count(*) FROM gone;
END;

CREATE FUNCTION store.prune_dead_letters(cutoff timestamptz, ids uuid[]) RETURNS bigint
BEGIN ATOMIC
    WITH gone AS (DELETE FROM store.dead_letters WHERE id = ANY (ids) RETURNING id) SELECT count(*) FROM gone;
END;

-- A run that outlives the cutoff keeps the edges that it named before it, such as a stream's, sent only at START.
CREATE FUNCTION store.old_users(cutoff timestamptz, job uuid, output boolean, dataset uuid)
RETURNS TABLE (run_id uuid) STABLE
BEGIN ATOMIC
    SELECT run_id FROM store.run_datasets
    WHERE dataset_id = dataset AND is_output = output AND first_seen < cutoff AND job_id = job
    UNION ALL
    SELECT run_id FROM store.run_evidence WHERE dataset_id = dataset AND NOT is_listed AND is_output = output AND job_id = job;
END;

-- Takes the ids of jobs.
CREATE FUNCTION store.prune_job_edges(cutoff timestamptz, ids uuid[]) RETURNS bigint
BEGIN ATOMIC
    WITH gone AS (
        DELETE FROM store.job_edges e
        WHERE job_id = ANY (ids) AND last_seen < cutoff
          AND NOT EXISTS (SELECT FROM store.old_users(cutoff, e.job_id, e.is_output, e.dataset_id))
        RETURNING job_id)
    SELECT count(*) FROM gone;
END;

CREATE FUNCTION store.is_content_used(content uuid) RETURNS boolean STABLE
RETURN EXISTS (SELECT FROM store.facet_history WHERE content_id = content) OR EXISTS (SELECT FROM store.node_fields WHERE content_id = content);

CREATE FUNCTION store.forget_history(ids uuid[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    contents uuid[];
    datasets uuid[];
BEGIN
    WITH gone AS (DELETE FROM store.facet_history WHERE id = ANY (ids) RETURNING content_id, dataset_id, facet)
    SELECT array_agg(DISTINCT content_id), array_agg(DISTINCT dataset_id) FILTER (WHERE facet = 'schema') INTO contents, datasets FROM gone;
    DELETE FROM store.declared_schemas WHERE schema_id = ANY (ids);
    DELETE FROM store.column_edges WHERE history_id = ANY (ids);
    DELETE FROM store.facet_edges WHERE history_id = ANY (ids);
    DELETE FROM store.fields WHERE content_id = ANY (ARRAY(SELECT c FROM unnest(contents) c WHERE NOT store.is_content_used(c)));
    PERFORM store.enqueue('backlog', dataset_ids => coalesce(datasets, '{}'));
    RETURN cardinality(ids);
END $$;

-- Old edges and old history go. A dataset's aliases, latest change and the schemas behind its fields stay as long as it
-- does, and so does what a run or event that outlives the cutoff has sent.
CREATE FUNCTION store.prune_history(cutoff timestamptz, ids uuid[]) RETURNS bigint
RETURN store.forget_history(ARRAY(
    SELECT id FROM store.facet_history n
    WHERE id = ANY (ids) AND last_seen < cutoff AND CASE
        WHEN facet = 'symlinks' OR EXISTS (SELECT FROM store.spared WHERE id = n.id) THEN false
        WHEN facet = 'schema' THEN NOT EXISTS (SELECT FROM store.run_datasets WHERE schema_id = n.id) AND NOT EXISTS (
            SELECT FROM store.member_schemas m WHERE schema_id = n.id AND (NOT has_types OR EXISTS (
                SELECT FROM store.node_schemas s WHERE (s.node_id, s.content_id) = (m.node_id, m.content_id)
                  AND (s.is_current OR m.first_at IS NULL))))  -- an earlier reader's decides whether a later one's counts
            AND NOT EXISTS (SELECT FROM store.declared_schemas WHERE schema_id = n.id AND event_id <> store.nil_id())
        ELSE true
    END AND (facet NOT IN ('schema', 'lifecycleStateChange') OR content_id IS DISTINCT FROM (
        SELECT (normal ->> 'content')::uuid FROM store.dataset_facets WHERE owner_id = n.dataset_id AND name = n.facet))));

CREATE FUNCTION store.prune_jobs(cutoff timestamptz, ids uuid[]) RETURNS bigint
BEGIN ATOMIC
    WITH sharing_a_run AS MATERIALIZED (
        SELECT DISTINCT e.job_id FROM store.runs r JOIN store.events e ON e.run_id = r.id WHERE r.job_conflict
    ), gone AS (
        DELETE FROM store.jobs j
        WHERE id = ANY (ids) AND last_seen < cutoff
          AND NOT EXISTS (SELECT FROM store.runs WHERE job_id = j.id)
          AND NOT EXISTS (SELECT FROM store.events WHERE job_id = j.id AND run_id IS NULL)
          AND NOT EXISTS (SELECT FROM store.job_edges WHERE job_id = j.id)
          AND id NOT IN (SELECT job_id FROM sharing_a_run)
        RETURNING id
    ), bare AS (DELETE FROM store.facets WHERE of_job AND owner_id IN (SELECT id FROM gone)
    ), queued AS (INSERT INTO store.queue (urgency, job_ids) SELECT 'backlog', array_agg(id) FROM gone HAVING count(*) > 0)
    SELECT count(*) FROM gone;
END;

CREATE FUNCTION store.is_in_use(cutoff timestamptz, dataset uuid) RETURNS boolean STABLE
RETURN EXISTS (SELECT FROM store.datasets WHERE id = dataset AND last_seen >= cutoff)
    OR EXISTS (SELECT FROM store.run_datasets WHERE dataset_id = dataset)
    OR EXISTS (SELECT FROM store.job_edges WHERE dataset_id = dataset)
    OR EXISTS (SELECT FROM store.annotations WHERE source_id = dataset) OR EXISTS (SELECT FROM store.annotations WHERE target_id = dataset)
    OR EXISTS (SELECT FROM store.run_evidence WHERE dataset_id = dataset AND NOT is_listed)
    OR EXISTS (SELECT FROM store.facet_edges WHERE source_id = dataset)
    OR EXISTS (SELECT FROM store.spared WHERE id = dataset);

CREATE FUNCTION store.prune_datasets(cutoff timestamptz, ids uuid[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    named bigint;
    owners uuid[];  -- of aliases that go
    others uuid[];
BEGIN
    WITH gone AS (
        DELETE FROM store.datasets d
        WHERE id = ANY (ids) AND NOT store.is_in_use(cutoff, id)
          AND NOT EXISTS (SELECT FROM store.aliases WHERE alias_id = d.id AND store.is_in_use(cutoff, dataset_id))
          AND NOT EXISTS (SELECT FROM store.nodes WHERE node_id = d.id AND store.is_in_use(cutoff, dataset_id))
          AND id <> store.synthetic_id(namespace, name)  -- that goes with its last member
        RETURNING id, first_seen)
    SELECT coalesce(array_agg(id), '{}'), count(first_seen) INTO ids, named FROM gone;

    owners := ids || ARRAY(SELECT dataset_id FROM store.aliases WHERE alias_id = ANY (ids));
    WITH gone AS (DELETE FROM store.aliases WHERE dataset_id = ANY (owners) RETURNING alias_id)
    SELECT array_agg(alias_id) INTO others FROM gone;
    PERFORM store.enqueue('backlog', name_ids => owners || others);
    PERFORM store.forget_history(ARRAY(
        SELECT id FROM store.facet_history
        WHERE dataset_id = ANY (owners) AND (facet = 'symlinks' OR dataset_id = ANY (ids))));
    DELETE FROM store.test_results WHERE dataset_id = ANY (ids);
    DELETE FROM store.facets WHERE NOT of_job AND owner_id = ANY (ids);
    RETURN named;
END $$;

-- A step goes from a few ids through indexes, though the statistics are of the tables before the prune.
CREATE FUNCTION store.prune_step(pruner uuid, what text, cutoff timestamptz, ids uuid[]) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    removed bigint;
BEGIN
    IF what NOT IN ('runs', 'other_events', 'packs', 'dead_letters', 'counts') THEN  -- the projector writes the rest
        PERFORM store.lock_catalog();
    END IF;
    PERFORM store.shut_out_writers();
    IF NOT EXISTS (SELECT FROM store.pruner p WHERE p.id = prune_step.pruner) THEN
        RAISE 'another prune has taken over';
    END IF;
    EXECUTE format('SELECT store.%I($1, $2)', 'prune_' || what) INTO removed USING cutoff, store.release_archived(pruner, what, store.not_held(ids));
    RETURN removed;
END $$;

-- Sums up what each backend has counted before the cutoff, which is mostly nothing by now.
CREATE FUNCTION store.prune_counts(cutoff timestamptz, ids uuid[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    sums store.event_counts[];
BEGIN
    WITH gone AS (DELETE FROM store.event_counts WHERE quarter < cutoff RETURNING *)
    SELECT ARRAY(SELECT (quarter, namespace_key, sum(count), 0, event_type)::store.event_counts FROM gone
                 GROUP BY quarter, namespace_key, event_type HAVING sum(count) <> 0) INTO sums;
    INSERT INTO store.event_counts SELECT * FROM unnest(sums);
    RETURN 0;
END $$;
