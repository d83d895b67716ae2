-- A whole batch is one call: one transaction and one round trip, so a stalled worker holds no lock.
-- Times arrive as text, since the driver would send the years 0001 and 9999 as infinities.

CREATE TYPE store.facet_change AS (id uuid, deleted boolean, place text, name text, normal jsonb, body jsonb);
CREATE TYPE store.event_change AS (
    id uuid, event_time text, kafka_topic text, kafka_partition integer, kafka_offset bigint, run_id uuid,
    job_id uuid, event_type text, producer text, warnings text[], facet_ids text, skeleton text);
CREATE TYPE store.run_change AS (
    id uuid, job_id uuid, first_stamp text, last_event_at text, started_at text, ended_at text,
    event_count integer, types smallint, job_conflict boolean, parent_run_id uuid, root_run_id uuid,
    facets jsonb);
CREATE TYPE store.version_change AS (
    run_id uuid, is_output boolean, dataset_id uuid, job_id uuid, version text, version_id uuid);
CREATE TYPE store.finding_change AS (dataset_id uuid, test_id uuid, stamp text, run_id uuid, result jsonb);
CREATE TYPE store.edge_change AS (
    job_id uuid, is_output boolean, dataset_id uuid, first_seen text, last_seen text);
CREATE TYPE store.letter_change AS (
    id uuid, kafka_topic text, kafka_partition integer, kafka_offset bigint, element integer, reason text,
    detail text, target text, key bytea, value bytea, header_names text[], header_values bytea[]);

CREATE FUNCTION store.later_each(old jsonb, new jsonb) RETURNS jsonb IMMUTABLE PARALLEL SAFE
RETURN old || coalesce(
    (SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(new)
     WHERE value COLLATE "C" > coalesce(old ->> key, '')), '{}');

-- The later winner of each facet. `in_order` says that no event of the old row is as late as one of the new,
-- which is the usual case and needs no comparison.
CREATE FUNCTION store.later(old jsonb, new jsonb, in_order boolean) RETURNS jsonb IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN in_order OR old = '{}' OR new = '{}' THEN old || new ELSE store.later_each(old, new) END;

-- Any `parent` facet beats any `parentRun`.
CREATE FUNCTION store.parent_claim(facets jsonb) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN coalesce('2' || (facets ->> 'parent'), '1' || (facets ->> 'parentRun'), '');

CREATE FUNCTION store.begin_write() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- An older snapshot would show facets that a prune has removed, and hide other workers' aliases.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE 'workers need ALTER ROLE % SET default_transaction_isolation = ''read committed''',
            quote_ident(session_user) USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    -- Offsets are committed on the strength of this transaction.
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    -- A client that stops reading must not keep other workers waiting for its rows.
    PERFORM set_config('tcp_user_timeout', '30000', true);
    -- Pruning takes this lock exclusively, so nothing vanishes between a check and the commit.
    LOCK store.write_lock IN ROW EXCLUSIVE MODE;
END $$;

CREATE FUNCTION store.write_letters(letters store.letter_change[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM store.begin_write();
    INSERT INTO store.dead_letters (id, kafka_topic, kafka_partition, kafka_offset, element, reason, detail,
                                    target, key, value, header_names, header_values)
    SELECT * FROM unnest(letters)
    ON CONFLICT DO NOTHING;
END $$;

-- Returns the events that were stored before, with the position they came from.
--
-- Each array is sorted by key, and tables are written in one order, so workers cannot deadlock. The rows
-- that all workers share come last, to be locked for the shortest time.
CREATE FUNCTION store.write_batch(
    stored_facets uuid[], new_facets store.facet_change[], events store.event_change[],
    runs store.run_change[], uses store.use_change[], declared store.use_change[],
    versions store.version_change[], notes store.note_change[], findings store.finding_change[],
    edges store.edge_change[], jobs store.named_change[], datasets store.named_change[]
) RETURNS TABLE (event_id uuid, topic text, "partition" integer, "offset" bigint)
LANGUAGE plpgsql
-- Plans are made while the tables are small and kept while they grow.
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan
SET jit = off SET work_mem = '64MB'
AS $$
DECLARE
    known uuid[];
    counted jsonb;  -- run id → how many of its events in this batch are in its row already
    new_notes store.note_change[];
BEGIN
    PERFORM store.begin_write();

    IF (SELECT count(*) FROM store.facets WHERE id = ANY (stored_facets)) < cardinality(stored_facets) THEN
        RAISE 'facets that were stored are gone' USING ERRCODE = 'LI001';
    END IF;
    INSERT INTO store.facets (id, deleted, place, name, normal, body)
    SELECT * FROM unnest(new_facets)
    ON CONFLICT DO NOTHING;

    WITH added AS (
        INSERT INTO store.events (id, event_time, kafka_topic, kafka_partition, kafka_offset, run_id, job_id,
                                  event_type, producer, warnings, facet_ids, skeleton)
        SELECT id, event_time::timestamptz, kafka_topic, kafka_partition, kafka_offset, run_id, job_id,
               event_type, producer, warnings, facet_ids::uuid[], skeleton
        FROM unnest(events)
        ON CONFLICT DO NOTHING
        RETURNING id
    )
    SELECT array_agg(id) INTO known FROM added;
    known := CASE WHEN cardinality(known) = cardinality(events) THEN '{}'
                  ELSE ARRAY(SELECT id FROM unnest(events) EXCEPT SELECT unnest(known)) END;
    SELECT jsonb_object_agg(run_id, n) INTO counted
    FROM (SELECT run_id, count(*) AS n FROM store.events WHERE id = ANY (known) GROUP BY run_id) AS each
    WHERE run_id IS NOT NULL;

    INSERT INTO store.runs AS r (id, job_id, first_stamp, first_event_at, last_event_at, started_at, ended_at,
                                 event_count, types, job_conflict, parent_run_id, root_run_id, facets)
    SELECT id, job_id, first_stamp, store.won_at(first_stamp), last_event_at::timestamptz,
           started_at::timestamptz, ended_at::timestamptz,
           event_count - coalesce((counted ->> id::text)::integer, 0),
           types, job_conflict, parent_run_id, root_run_id, facets
    FROM unnest(runs)
    ON CONFLICT (id) DO UPDATE SET
        job_id         = CASE WHEN excluded.first_stamp < r.first_stamp THEN excluded.job_id ELSE r.job_id END,
        job_conflict   = r.job_conflict OR excluded.job_conflict OR r.job_id <> excluded.job_id,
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
        facets         = store.later(r.facets, excluded.facets, excluded.first_event_at > r.last_event_at)
    WHERE excluded.event_count > 0;

    INSERT INTO store.run_datasets AS u (run_id, is_output, dataset_id, job_id, first_seen, last_seen,
                                         lifecycle, facets)
    SELECT run_id, is_output, dataset_id, job_id, first_seen::timestamptz, last_seen::timestamptz,
           lifecycle, facets
    FROM unnest(uses)
    ON CONFLICT (run_id, is_output, dataset_id, job_id) DO UPDATE SET
        first_seen = least(u.first_seen, excluded.first_seen),
        last_seen  = greatest(u.last_seen, excluded.last_seen),
        lifecycle  = u.lifecycle | excluded.lifecycle,
        facets     = store.later(u.facets, excluded.facets, excluded.first_seen > u.last_seen)
    WHERE excluded.last_seen > u.last_seen OR excluded.first_seen < u.first_seen
       OR u.lifecycle | excluded.lifecycle <> u.lifecycle
       OR store.later(u.facets, excluded.facets, false) <> u.facets;

    INSERT INTO store.run_versions (run_id, is_output, dataset_id, job_id, version, version_id)
    SELECT * FROM unnest(versions)
    ON CONFLICT DO NOTHING;

    new_notes := store.write_notes(notes);

    INSERT INTO store.test_results AS f (dataset_id, test_id, stamp, run_id, result)
    SELECT * FROM unnest(findings)
    ON CONFLICT (dataset_id, test_id) DO UPDATE SET
        stamp = excluded.stamp, run_id = excluded.run_id, result = excluded.result
    WHERE excluded.stamp > f.stamp;

    INSERT INTO store.job_edges AS e (job_id, is_output, dataset_id, first_seen, last_seen)
    SELECT job_id, is_output, dataset_id, first_seen::timestamptz, last_seen::timestamptz
    FROM unnest(edges)
    ON CONFLICT (job_id, is_output, dataset_id) DO UPDATE SET
        first_seen = least(e.first_seen, excluded.first_seen),
        last_seen  = greatest(e.last_seen, excluded.last_seen)
    WHERE excluded.last_seen > e.last_seen OR excluded.first_seen < e.first_seen;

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

    PERFORM store.write_flows(uses, declared);

    IF new_notes <> '{}' THEN
        datasets := store.with_mentioned(datasets, new_notes);
    END IF;
    INSERT INTO store.datasets AS d (id, namespace, name, first_seen, last_seen, facets)
    SELECT id, namespace, name, first_seen::timestamptz, last_seen::timestamptz, facets
    FROM unnest(datasets)
    ON CONFLICT (id) DO UPDATE SET
        first_seen = least(d.first_seen, excluded.first_seen),
        last_seen  = greatest(d.last_seen, excluded.last_seen),
        facets     = store.later(d.facets, excluded.facets, excluded.first_seen > d.last_seen)
    WHERE excluded.last_seen > d.last_seen OR excluded.first_seen < d.first_seen
       OR (d.first_seen IS NULL AND excluded.first_seen IS NOT NULL)
       OR store.later(d.facets, excluded.facets, false) <> d.facets;

    IF new_notes <> '{}' THEN
        PERFORM store.write_aliases(new_notes);
    END IF;

    RETURN QUERY
    SELECT id, kafka_topic, kafka_partition, kafka_offset FROM store.events WHERE id = ANY (known);
END $$;
