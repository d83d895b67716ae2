-- Merges a batch's changes into the rows that are derived from events. It runs under the planner settings of
-- `store.write_batch`. `(x IN (...)) IS TRUE` and scalar subqueries keep the planner from joins that it would
-- size wrongly.

CREATE FUNCTION store.later_each(old jsonb, new jsonb) RETURNS jsonb IMMUTABLE PARALLEL SAFE
RETURN old || coalesce(
    (SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(new)
     WHERE value COLLATE "C" > coalesce(old ->> key, '')), '{}');

-- The later winner of each facet. `in_order` says that no event of the old row is as late as one of the new,
-- which is the usual case and needs no comparison.
CREATE FUNCTION store.later(old jsonb, new jsonb, in_order boolean) RETURNS jsonb IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN in_order OR old = '{}' OR new = '{}' THEN old || new ELSE store.later_each(old, new) END;

CREATE FUNCTION store.is_later(new jsonb, old jsonb, facet text) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN new ->> facet > coalesce(old ->> facet, '') COLLATE "C";

-- Any `parent` facet beats any `parentRun`.
CREATE FUNCTION store.parent_claim(facets jsonb) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN coalesce('2' || (facets ->> 'parent'), '1' || (facets ->> 'parentRun'), '');

CREATE FUNCTION store.write_runs(runs store.run_change[], counted jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO store.runs AS r (id, job_id, first_stamp, first_event_at, last_event_at, started_at, ended_at,
                                 event_count, types, job_conflict, is_spark, parent_run_id, root_run_id,
                                 facets, has_datasets, nominal_start, nominal_end)
    SELECT id, job_id, first_stamp, store.won_at(first_stamp), last_event_at::timestamptz,
           started_at::timestamptz, ended_at::timestamptz,
           event_count - coalesce((counted ->> id::text)::integer, 0),
           types, job_conflict, is_spark, parent_run_id, root_run_id, facets,
           has_datasets, nominal_start::timestamptz, nominal_end::timestamptz
    FROM unnest(runs)
    ON CONFLICT (id) DO UPDATE SET
        job_id         = CASE WHEN excluded.first_stamp < r.first_stamp THEN excluded.job_id ELSE r.job_id END,
        job_conflict   = r.job_conflict OR excluded.job_conflict OR r.job_id <> excluded.job_id,
        is_spark       = r.is_spark OR excluded.is_spark,
        first_stamp    = least(r.first_stamp, excluded.first_stamp),
        first_event_at = least(r.first_event_at, excluded.first_event_at),
        last_event_at  = greatest(r.last_event_at, excluded.last_event_at),
        started_at     = least(r.started_at, excluded.started_at),
        ended_at       = greatest(r.ended_at, excluded.ended_at),
        event_count    = r.event_count + excluded.event_count,
        types          = r.types | excluded.types,
        parent_run_id  = CASE WHEN store.parent_claim(excluded.facets) > store.parent_claim(r.facets) COLLATE "C"
                              THEN excluded.parent_run_id ELSE r.parent_run_id END,
        root_run_id    = CASE WHEN store.parent_claim(excluded.facets) > store.parent_claim(r.facets) COLLATE "C"
                              THEN excluded.root_run_id ELSE r.root_run_id END,
        has_datasets   = r.has_datasets OR excluded.has_datasets,
        nominal_start  = CASE WHEN store.is_later(excluded.facets, r.facets, 'nominalTime') THEN excluded.nominal_start ELSE r.nominal_start END,
        nominal_end    = CASE WHEN store.is_later(excluded.facets, r.facets, 'nominalTime') THEN excluded.nominal_end ELSE r.nominal_end END,
        facets         = store.later(r.facets, excluded.facets, excluded.first_event_at > r.last_event_at)
    WHERE excluded.event_count > 0;
END $$;

CREATE FUNCTION store.has_later_schema(new store.run_datasets, old store.run_datasets) RETURNS boolean IMMUTABLE
RETURN new.schema_id IS NOT NULL AND (old.schema_id IS NULL
    OR (new.schema_rank >= 8, new.schema_at, new.schema_rank, new.schema_id)
     > (old.schema_rank >= 8, old.schema_at, old.schema_rank, old.schema_id));

CREATE FUNCTION store.write_uses(uses store.use_change[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO store.run_datasets AS u (run_id, is_output, dataset_id, job_id, first_seen, last_seen, lifecycle, facets,
                                         schema_rank, schema_at, schema_id, version)
    SELECT run_id, is_output, dataset_id, job_id, first_seen::timestamptz, last_seen::timestamptz, traits & 31, facets,
           schema_rank, schema_at::timestamptz, schema_id, version
    FROM unnest(uses)
    WHERE first_seen IS NOT NULL
    ON CONFLICT (run_id, is_output, dataset_id, job_id) DO UPDATE SET
        first_seen  = least(u.first_seen, excluded.first_seen),
        last_seen   = greatest(u.last_seen, excluded.last_seen),
        lifecycle   = u.lifecycle | excluded.lifecycle,
        facets      = store.later(u.facets, excluded.facets, excluded.first_seen > u.last_seen),
        version     = greatest(u.version, excluded.version),
        schema_rank = CASE WHEN store.has_later_schema(excluded, u) THEN excluded.schema_rank ELSE u.schema_rank END,
        schema_at   = CASE WHEN store.has_later_schema(excluded, u) THEN excluded.schema_at ELSE u.schema_at END,
        schema_id   = CASE WHEN store.has_later_schema(excluded, u) THEN excluded.schema_id ELSE u.schema_id END
    WHERE excluded.last_seen > u.last_seen OR excluded.first_seen < u.first_seen
       OR u.lifecycle | excluded.lifecycle <> u.lifecycle
       OR excluded.version > coalesce(u.version, '') OR store.has_later_schema(excluded, u)
       OR store.later(u.facets, excluded.facets, false) <> u.facets;

    INSERT INTO store.run_evidence AS e (run_id, is_output, dataset_id, job_id, declared_at, traits, is_listed, claims)
    SELECT run_id, is_output, dataset_id, job_id, declared_at::timestamptz, traits, first_seen IS NOT NULL, claims::uuid[]
    FROM unnest(uses)
    WHERE first_seen IS NULL OR claims <> '{}' OR traits & ~31 <> 64  -- more than a change of a listed dataset
    ON CONFLICT (run_id, is_output, dataset_id, job_id) DO UPDATE SET
        traits = e.traits | excluded.traits,
        claims = ARRAY(SELECT DISTINCT unnest(e.claims || excluded.claims) ORDER BY 1)
    WHERE e.traits | excluded.traits <> e.traits OR NOT e.claims @> excluded.claims;
END $$;

CREATE FUNCTION store.write_jobs(jobs store.named_change[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO store.jobs AS j (id, namespace, name, first_seen, last_seen, facets, parent)
    SELECT id, namespace, name, first_seen::timestamptz, last_seen::timestamptz, facets, parent
    FROM unnest(jobs)
    ON CONFLICT (id) DO UPDATE SET
        first_seen = least(j.first_seen, excluded.first_seen),
        last_seen  = greatest(j.last_seen, excluded.last_seen),
        parent     = greatest(j.parent, excluded.parent),
        facets     = store.later(j.facets, excluded.facets, excluded.first_seen > j.last_seen)
    WHERE excluded.last_seen > j.last_seen OR excluded.first_seen < j.first_seen
       OR greatest(j.parent, excluded.parent) IS DISTINCT FROM j.parent
       OR store.later(j.facets, excluded.facets, false) <> j.facets;
END $$;

-- Returns the datasets that are new, or were named earlier than before.
CREATE FUNCTION store.write_datasets(datasets store.named_change[]) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    added uuid[];
BEGIN
    WITH written AS (
        INSERT INTO store.datasets AS d (id, namespace, name, first_seen, last_seen, facets)
        SELECT id, namespace, name, first_seen::timestamptz, last_seen::timestamptz, facets
        FROM unnest(datasets)
        ON CONFLICT (id) DO UPDATE SET
            first_seen = least(d.first_seen, excluded.first_seen),
            last_seen  = greatest(d.last_seen, excluded.last_seen),
            facets     = store.later(d.facets, excluded.facets, excluded.first_seen > d.last_seen)
        WHERE excluded.last_seen > d.last_seen OR excluded.first_seen < d.first_seen
           OR (d.first_seen IS NULL AND excluded.first_seen IS NOT NULL)
           OR store.later(d.facets, excluded.facets, false) <> d.facets
        RETURNING id, first_seen
    )
    SELECT coalesce(array_agg(id), '{}') INTO added FROM written
    WHERE first_seen IS NULL OR ((id, first_seen) IN (SELECT id, first_seen::timestamptz FROM unnest(datasets))) IS TRUE;
    RETURN added;
END $$;

-- Each array is sorted by key, and tables are written in one order, so workers cannot deadlock. A run's rows come
-- first, then a job's. A dataset's come last, since every worker may need them, and are locked for the shortest time.
--
-- `counted` maps a run's id to how many of its events in this batch are in its row already. Returns the datasets that
-- are new, were named earlier than before, or have new symlinks.
CREATE FUNCTION store.write_derived(
    runs store.run_change[], uses store.use_change[], versions store.version_change[],
    history store.history_change[], tests store.test_change[], edges store.edge_change[],
    jobs store.named_change[], datasets store.named_change[], counted jsonb
) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    new_history store.history_change[];
    unnamed uuid[];
BEGIN
    PERFORM store.write_runs(runs, counted);
    PERFORM store.write_uses(uses);

    INSERT INTO store.run_versions (run_id, is_output, dataset_id, job_id, version, version_id)
    SELECT run_id, is_output, dataset_id, job_id, version, version_id FROM unnest(versions)
    ON CONFLICT DO NOTHING;

    INSERT INTO store.job_edges AS e (job_id, is_output, dataset_id, first_seen, last_seen)
    SELECT job_id, is_output, dataset_id, first_seen::timestamptz, last_seen::timestamptz
    FROM unnest(edges)
    ON CONFLICT (job_id, is_output, dataset_id) DO UPDATE SET
        first_seen = least(e.first_seen, excluded.first_seen),
        last_seen  = greatest(e.last_seen, excluded.last_seen)
    WHERE excluded.last_seen > e.last_seen OR excluded.first_seen < e.first_seen;

    PERFORM store.write_jobs(jobs);
    new_history := store.write_history(history);

    INSERT INTO store.test_results AS f (dataset_id, test_id, stamp, run_id, result, due_at)
    SELECT dataset_id, test_id, stamp, run_id, result, due_at::timestamptz FROM unnest(tests)
    ON CONFLICT (dataset_id, test_id, due_at) DO UPDATE SET
        stamp = excluded.stamp, run_id = excluded.run_id, result = excluded.result
    WHERE excluded.stamp > f.stamp;

    IF new_history = '{}' THEN
        RETURN store.write_datasets(datasets);
    END IF;
    unnamed := store.write_datasets(store.with_mentioned(datasets, new_history));
    WITH linked AS (
        INSERT INTO store.aliases
        SELECT dataset_id, (item ->> 0)::uuid, hashtextextended(item ->> 1, 0), item ->> 1
        FROM unnest(new_history) CROSS JOIN store.content_rows(facet_id, 'aliases')
        ON CONFLICT DO NOTHING
        RETURNING dataset_id
    )
    SELECT unnamed || array_agg(DISTINCT dataset_id) INTO unnamed FROM linked;
    RETURN unnamed;
END $$;

-- Removes the facts of these runs, or of the events that stand in for runs. The caller has shut the workers out.
CREATE FUNCTION store.forget_runs(ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM store.runs WHERE id = ANY (ids);
    DELETE FROM store.run_datasets WHERE run_id = ANY (ids);
    DELETE FROM store.run_evidence WHERE run_id = ANY (ids);
    DELETE FROM store.run_versions WHERE run_id = ANY (ids);
END $$;
