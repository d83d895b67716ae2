-- A whole batch is one call: one transaction and one round trip, so a stalled worker holds no lock.

CREATE FUNCTION store.begin_write() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    self CONSTANT regproc := to_regproc('store.begin_write');
BEGIN
    -- An older snapshot would show names that a prune has removed.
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

-- For a prune, and for the start of a rebuild.
CREATE FUNCTION store.shut_out_writers() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'a prune or rebuild must see what workers commit while it waits';
    END IF;
    -- While this waits, so does every new batch.
    PERFORM set_config('lock_timeout', '2s', true), set_config('tcp_user_timeout', '30000', true);
    LOCK store.write_lock IN EXCLUSIVE MODE;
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

-- Returns the events that were stored before, with the position they came from. Each array is sorted by key, and tables
-- are written in one order, so workers cannot deadlock.
CREATE FUNCTION store.write_batch(
    jobs store.name_change[], datasets store.name_change[], payloads bytea, packs store.pack_change[], events store.event_change[],
    runs store.run_change[], uses store.use_change[], versions store.version_change[], declarations store.declaration_change[],
    changes bytea, held_ids text, release text, is_rederived boolean DEFAULT false
) RETURNS TABLE (event_id uuid, topic text, "partition" integer, "offset" bigint)
LANGUAGE plpgsql
-- Plans are made while the tables are small and kept while they grow.
SET enable_seqscan = off SET jit = off SET work_mem = '64MB'
AS $$
DECLARE
    added record;
    run_ids CONSTANT uuid[] := ARRAY(SELECT id FROM unnest(runs) UNION ALL SELECT DISTINCT run_id FROM unnest(uses) WHERE declared_by IS NOT NULL);
    known uuid[];
    long_runs uuid[];
    first_pack bigint;
BEGIN
    PERFORM store.begin_write();
    PERFORM store.require_release(release);

    added := store.write_names(jobs, datasets);
    first_pack := store.reserve_pack_ids();
    known := store.write_events(first_pack, events);
    long_runs := store.write_runs(runs, (SELECT jsonb_object_agg(run_id, count) FROM (
        SELECT run_id, count(*) FROM unnest(events)
        WHERE known <> '{}' AND (id IN (SELECT unnest(known))) IS TRUE AND run_id IS NOT NULL GROUP BY run_id) AS each));
    PERFORM store.write_uses(uses);
    INSERT INTO store.run_versions (run_id, is_output, dataset_id, job_id, version, version_id)
    SELECT run_id, is_output, dataset_id, job_id, version, version_id FROM unnest(versions)
    ON CONFLICT DO NOTHING;
    INSERT INTO store.declared_schemas (schema_id, at, event_id)
    SELECT schema_id, at::timestamptz, n.event_id FROM unnest(declarations) n
    ON CONFLICT DO NOTHING;
    PERFORM store.write_packs(first_pack, payloads, packs, events, known);
    PERFORM store.note_facet_events(long_runs, events);

    IF is_rederived THEN  -- the rebuild ends by queueing every run
        INSERT INTO store.queue (urgency, job_ids, name_ids, changes, held_ids, in_rebuild)
        VALUES ('backlog', added.new_jobs, added.new_datasets, changes, held_ids::uuid[] || run_ids, true);
    ELSIF cardinality(known) < cardinality(events) OR added.new_jobs || added.new_datasets <> '{}' THEN
        INSERT INTO store.queue (urgency, run_ids, job_ids, name_ids, changes, held_ids, in_rebuild)
        VALUES ('batch', run_ids, added.new_jobs, added.new_datasets, changes, held_ids::uuid[], EXISTS (SELECT FROM store.rebuild));
    END IF;

    RETURN QUERY
    SELECT id, (SELECT kafka_topic FROM store.packs p WHERE p.id = pack_id), kafka_partition, kafka_offset
    FROM store.events WHERE id = ANY (known);
END $$;
