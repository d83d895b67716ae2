-- A whole batch is one call: one transaction and one round trip, so a stalled worker holds no lock.

CREATE FUNCTION store.begin_write() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    self CONSTANT regproc := to_regproc('store.begin_write');
BEGIN
    -- An older snapshot would show facets that a prune has removed.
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
    -- So does a migration. What called this is then the previous release's code, and must be called afresh.
    IF self IS DISTINCT FROM to_regproc('store.begin_write') THEN
        RAISE 'the database was migrated meanwhile' USING ERRCODE = 'serialization_failure';
    END IF;
END $$;

-- It checks the release too, since a worker whose rows no longer fit `write_batch` takes its events for bad ones.
CREATE FUNCTION store.write_letters(letters store.letter_change[], release text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM store.begin_write();
    PERFORM store.require_release(release);
    INSERT INTO store.dead_letters (id, kafka_topic, kafka_partition, kafka_offset, element, reason, detail,
                                    target, key, value, header_names, header_values)
    SELECT id, kafka_topic, kafka_partition, kafka_offset, element, reason, detail, target, key, value,
           header_names, header_values
    FROM unnest(letters)
    ON CONFLICT DO NOTHING;
END $$;

-- Returns the events that were stored before, with the position they came from.
CREATE FUNCTION store.write_batch(
    stored_facets store.facet_list[], new_facets store.facet_change[], events store.event_change[],
    runs store.run_change[], uses store.use_change[], versions store.version_change[],
    history store.history_change[], tests store.test_change[], edges store.edge_change[],
    jobs store.named_change[], datasets store.named_change[], release text
) RETURNS TABLE (event_id uuid, topic text, "partition" integer, "offset" bigint)
LANGUAGE plpgsql
-- Plans are made while the tables are small and kept while they grow.
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan
SET jit = off SET work_mem = '64MB'
AS $$
DECLARE
    periods tstzmultirange;
    known store.event_change[];
    counted jsonb;
    unnamed uuid[];
BEGIN
    PERFORM store.begin_write();
    PERFORM store.require_release(release);

    SELECT coalesce(range_agg(tstzrange(starts, ends)), '{}') INTO periods FROM store.periods WHERE NOT is_closing;
    PERFORM store.write_facets(stored_facets, new_facets, periods);
    known := store.write_events(events, periods);
    SELECT jsonb_object_agg(run_id, n) INTO counted
    FROM (SELECT run_id, count(*) AS n FROM unnest(known) GROUP BY run_id) AS each
    WHERE run_id IS NOT NULL;

    unnamed := store.write_derived(runs, uses, versions, history, tests, edges, jobs, datasets, counted);
    PERFORM store.confirm(uses, history, tests, edges, jobs, datasets);

    IF cardinality(known) < cardinality(events) THEN
        INSERT INTO store.queue (urgency, run_ids, job_ids, name_ids, dataset_ids, dataset_since)
        SELECT 'batch', ARRAY(SELECT id FROM unnest(runs) UNION SELECT run_id FROM unnest(uses) WHERE declared_at IS NOT NULL),
               ARRAY(SELECT id FROM unnest(jobs)), unnamed, coalesce(array_agg(id), '{}'),
               coalesce(array_agg(first_seen::timestamptz), '{}')
        FROM unnest(datasets)
        WHERE facets ?| '{schema, lifecycleStateChange}' OR (id IN (SELECT dataset_id FROM unnest(tests))) IS TRUE;
    END IF;

    IF known <> '{}' THEN
        RETURN QUERY
        SELECT n.id, e.* FROM unnest(known) n CROSS JOIN LATERAL (
            SELECT kafka_topic, kafka_partition, kafka_offset FROM store.period_events
            WHERE event_time = n.event_time::timestamptz AND id = n.id
            UNION ALL
            SELECT kafka_topic, kafka_partition, kafka_offset FROM store.events WHERE id = n.id
            LIMIT 1) e;
    END IF;
END $$;
