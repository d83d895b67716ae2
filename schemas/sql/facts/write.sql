-- Merges a batch's changes into the facts of its runs.

-- Takes objects whose values begin with a sort key. Only that counts: a duplicate may be laid out otherwise than its first copy.
CREATE FUNCTION store.later_each(old jsonb, new jsonb) RETURNS jsonb IMMUTABLE PARALLEL SAFE
RETURN old || coalesce((SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(new)
                        WHERE left(value, 60) COLLATE "C" > coalesce(old ->> key, '')), '{}');

CREATE FUNCTION store.later(old jsonb, new jsonb) RETURNS jsonb IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN old IS NULL OR new IS NULL THEN coalesce(old, new) ELSE store.later_each(old, new) END;

CREATE FUNCTION store.sorted_set(members bigint[]) RETURNS bigint[] IMMUTABLE PARALLEL SAFE
RETURN ARRAY(SELECT DISTINCT unnest(members) ORDER BY 1);

CREATE FUNCTION store.either(old bigint[], new bigint[]) RETURNS bigint[] IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN old IS NULL OR new IS NULL THEN coalesce(old, new) ELSE store.sorted_set(old || new) END;

CREATE FUNCTION store.is_later(new bytea, old bytea) RETURNS boolean IMMUTABLE PARALLEL SAFE RETURN new > coalesce(old, '');

-- `counted` maps a run's id to how many of its events in this batch are in its row already. Returns the runs that are long.
CREATE FUNCTION store.write_runs(runs store.run_change[], counted jsonb) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    long_runs uuid[];
BEGIN
    WITH written AS (
        INSERT INTO store.runs AS r (id, job_id, first_event_at, last_event_at, started_at, ended_at, event_count, nominal_start,
                                     nominal_end, parent_run_id, root_run_id, types, job_conflict, has_one_attempt, has_datasets, job_key,
                                     parent_key, nominal_key, errors, map_index, running_since, running_at, reported_start, task_states)
        SELECT id, job_id, first_event_at::timestamptz, last_event_at::timestamptz, started_at::timestamptz, ended_at::timestamptz,
               event_count - CASE WHEN counted ? id::text THEN (counted ->> id::text)::integer ELSE 0 END,
               nominal_start::timestamptz, nominal_end::timestamptz, parent_run_id, root_run_id, types, job_conflict, has_one_attempt,
               has_datasets, job_key, parent_key, nominal_key, errors, map_index, running_since::timestamptz, running_at::timestamptz,
               reported_start::timestamptz, task_states
        FROM unnest(runs)
        ON CONFLICT (id) DO UPDATE SET
            job_id         = CASE WHEN excluded.job_key < r.job_key THEN excluded.job_id ELSE r.job_id END,
            job_key        = least(r.job_key, excluded.job_key),
            job_conflict   = r.job_conflict OR excluded.job_conflict OR r.job_id <> excluded.job_id,
            has_one_attempt = r.has_one_attempt OR excluded.has_one_attempt,
            has_datasets   = r.has_datasets OR excluded.has_datasets,
            first_event_at = least(r.first_event_at, excluded.first_event_at),
            last_event_at  = greatest(r.last_event_at, excluded.last_event_at),
            started_at     = least(r.started_at, excluded.started_at),
            ended_at       = greatest(r.ended_at, excluded.ended_at),
            event_count    = r.event_count + excluded.event_count,
            types          = r.types | excluded.types,
            parent_run_id  = CASE WHEN store.is_later(excluded.parent_key, r.parent_key) THEN excluded.parent_run_id ELSE r.parent_run_id END,
            root_run_id    = CASE WHEN store.is_later(excluded.parent_key, r.parent_key) THEN excluded.root_run_id ELSE r.root_run_id END,
            parent_key     = greatest(r.parent_key, excluded.parent_key),
            nominal_start  = CASE WHEN store.is_later(excluded.nominal_key, r.nominal_key) THEN excluded.nominal_start ELSE r.nominal_start END,
            nominal_end    = CASE WHEN store.is_later(excluded.nominal_key, r.nominal_key) THEN excluded.nominal_end ELSE r.nominal_end END,
            nominal_key    = greatest(r.nominal_key, excluded.nominal_key),
            map_index      = greatest(r.map_index, excluded.map_index),
            running_since  = least(r.running_since, excluded.running_since),
            running_at     = greatest(r.running_at, excluded.running_at),
            reported_start = least(r.reported_start, excluded.reported_start),
            task_states    = greatest(r.task_states, excluded.task_states),
            errors         = store.later(r.errors, excluded.errors)
        WHERE excluded.event_count > 0
        RETURNING id, event_count)
    SELECT array_agg(id) INTO long_runs FROM written WHERE event_count > 32;
    RETURN long_runs;
END $$;

CREATE FUNCTION store.note_facet_events(long_runs uuid[], events store.event_change[]) RETURNS void LANGUAGE plpgsql STRICT AS $$
BEGIN
    UPDATE store.runs r SET facet_events = facet_events || new.ids
    FROM (SELECT run_id, array_agg(id) AS ids FROM unnest(events) WHERE run_id = ANY (long_runs) GROUP BY run_id) AS new
    WHERE r.id = ANY (ARRAY[new.run_id]) AND facet_events IS NOT NULL;
    UPDATE store.runs r SET facet_events = ARRAY(SELECT DISTINCT event_id FROM store.run_facets WHERE run_id = r.id) WHERE id = ANY (long_runs);
END $$;

CREATE FUNCTION store.has_later_schema(new store.run_datasets, old store.run_datasets) RETURNS boolean STABLE
RETURN new.schema_id IS NOT NULL AND (old.schema_id IS NULL
    OR (new.schema_rank >= 8, new.schema_at, new.schema_rank, new.schema_id)
     > (old.schema_rank >= 8, old.schema_at, old.schema_rank, old.schema_id));

CREATE FUNCTION store.has_later_counts(new jsonb, old jsonb, is_output boolean) RETURNS boolean IMMUTABLE
RETURN CASE WHEN is_output THEN new ->> 'outputStatistics' > coalesce(old ->> 'outputStatistics', '') COLLATE "C"
            ELSE new ->> 'inputStatistics' > coalesce(old ->> 'inputStatistics', '') COLLATE "C" END;

CREATE FUNCTION store.write_uses(uses store.use_change[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO store.run_datasets AS u (run_id, is_output, dataset_id, job_id, first_seen, last_seen, lifecycle, facets, row_count,
                                         byte_count, schema_rank, schema_at, schema_id, version, passed_tests, failed_tests)
    SELECT run_id, is_output, dataset_id, job_id, first_seen::timestamptz, last_seen::timestamptz, flags & 31, facets, row_count,
           byte_count, schema_rank, schema_at::timestamptz, schema_id, version, passed_tests::bigint[], failed_tests::bigint[]
    FROM unnest(uses)
    WHERE first_seen IS NOT NULL
    ON CONFLICT (run_id, is_output, dataset_id, job_id) DO UPDATE SET
        first_seen  = least(u.first_seen, excluded.first_seen),
        last_seen   = greatest(u.last_seen, excluded.last_seen),
        lifecycle   = u.lifecycle | excluded.lifecycle,
        facets      = store.later(u.facets, excluded.facets),
        row_count   = CASE WHEN store.has_later_counts(excluded.facets, u.facets, u.is_output) THEN excluded.row_count ELSE u.row_count END,
        byte_count  = CASE WHEN store.has_later_counts(excluded.facets, u.facets, u.is_output) THEN excluded.byte_count ELSE u.byte_count END,
        passed_tests = store.either(u.passed_tests, excluded.passed_tests),
        failed_tests = store.either(u.failed_tests, excluded.failed_tests),
        version     = greatest(u.version, excluded.version),
        schema_rank = CASE WHEN store.has_later_schema(excluded, u) THEN excluded.schema_rank ELSE u.schema_rank END,
        schema_at   = CASE WHEN store.has_later_schema(excluded, u) THEN excluded.schema_at ELSE u.schema_at END,
        schema_id   = CASE WHEN store.has_later_schema(excluded, u) THEN excluded.schema_id ELSE u.schema_id END
    WHERE excluded.last_seen > u.last_seen OR excluded.first_seen < u.first_seen
       OR u.lifecycle | excluded.lifecycle <> u.lifecycle
       OR excluded.version > coalesce(u.version, '') OR store.has_later_schema(excluded, u)
       OR store.later(u.facets, excluded.facets) IS DISTINCT FROM u.facets
       OR NOT coalesce(u.passed_tests, '{}') @> excluded.passed_tests OR NOT coalesce(u.failed_tests, '{}') @> excluded.failed_tests;

    INSERT INTO store.run_evidence AS e (run_id, is_output, dataset_id, job_id, declared_by, declared_at, flags, is_listed, source_facets)
    SELECT run_id, is_output, dataset_id, job_id, declared_by, declared_at::timestamptz, flags, first_seen IS NOT NULL, source_facets::uuid[]
    FROM unnest(uses)
    WHERE first_seen IS NULL OR source_facets <> '{}' OR flags & ~31 <> 64  -- more than a change of a listed dataset
    ON CONFLICT (run_id, is_output, dataset_id, job_id) DO UPDATE SET
        flags = e.flags | excluded.flags,
        source_facets = ARRAY(SELECT DISTINCT unnest(e.source_facets || excluded.source_facets) ORDER BY 1)
    WHERE e.flags | excluded.flags <> e.flags OR NOT e.source_facets @> excluded.source_facets;
END $$;

-- The look-ups keep a batch from waiting for the projector, which updates these rows. A new row is whole at once: one that
-- grew later would leave its page, and be entered in all its indexes again.
CREATE FUNCTION store.write_names(jobs store.name_change[], datasets store.name_change[], OUT new_jobs uuid[], OUT new_datasets uuid[])
LANGUAGE plpgsql AS $$
BEGIN
    WITH written AS (
        INSERT INTO store.jobs (id, namespace, name, first_seen, last_seen, facets, parent, integration, job_type, processing_type)
        SELECT id, namespace, name, seen_at::timestamptz, (sent ->> 0)::timestamptz, sent -> 1,
               CASE WHEN sent -> 2 <> 'null' THEN ARRAY(SELECT jsonb_array_elements_text(sent -> 2)) END,
               sent #>> '{3, integration}', sent #>> '{3, job_type}', sent #>> '{3, processing_type}'
        FROM (SELECT *, latest::jsonb AS sent FROM unnest(jobs) n WHERE (SELECT true FROM store.jobs j WHERE j.id = n.id) IS NULL OFFSET 0) AS new
        ON CONFLICT DO NOTHING RETURNING id)
    SELECT coalesce(array_agg(id), '{}') INTO new_jobs FROM written;

    WITH written AS (
        INSERT INTO store.datasets (id, namespace, name, first_seen, last_seen, facets)
        SELECT id, namespace, name, seen_at::timestamptz, (sent ->> 0)::timestamptz, coalesce(sent -> 1, '{}')
        FROM (SELECT *, latest::jsonb AS sent FROM unnest(datasets) n
              WHERE (SELECT true FROM store.datasets d WHERE d.id = n.id) IS NULL OFFSET 0) AS new
        ON CONFLICT DO NOTHING RETURNING id)
    SELECT coalesce(array_agg(id), '{}') INTO new_datasets FROM written;
END $$;

-- Call it after `store.delete_events`, where no worker can write to these runs.
CREATE FUNCTION store.delete_runs(ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM store.runs WHERE id = ANY (ids);
    DELETE FROM store.run_datasets WHERE run_id = ANY (ids);
    DELETE FROM store.run_evidence WHERE run_id = ANY (ids);
    DELETE FROM store.run_versions WHERE run_id = ANY (ids);
END $$;
