-- The steps of `ingester rebuild` that derive runs again. Events are read and parsed with no lock; each step then
-- shuts the workers out for a moment, and replaces the rows of whole runs. Every step leaves the database whole.

CREATE FUNCTION store.start_rebuild(from_rules integer, masks boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM store.shut_out_writers();  -- every later batch confirms what it writes
    DELETE FROM store.confirmed;
    DELETE FROM store.confirmed_tests;
    WITH earlier AS (DELETE FROM store.rebuild r RETURNING r.from_rules, r.masks)
    SELECT least(min(e.from_rules), start_rebuild.from_rules), start_rebuild.masks OR bool_or(e.masks) IS TRUE
    INTO from_rules, masks FROM earlier e;
    INSERT INTO store.rebuild (from_rules, masks) VALUES (from_rules, masks);
END $$;

-- Counts, unless the statistics say that this would take long.
CREATE FUNCTION store.about_how_many(relation regclass) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    found bigint := (SELECT reltuples FROM pg_class WHERE oid = relation);
BEGIN
    IF found < 1000000 THEN
        EXECUTE format('SELECT count(*) FROM %s', relation) INTO found;
    END IF;
    RETURN found;
END $$;

CREATE FUNCTION store.count_of_events() RETURNS bigint STABLE
RETURN (SELECT coalesce(sum(count), 0) FROM store.event_counts);

CREATE FUNCTION store.is_running(rebuild store.rebuild) RETURNS boolean STABLE
RETURN (rebuild.seen_at > now() - interval '2 minutes') IS TRUE
   AND EXISTS (SELECT FROM pg_stat_activity a WHERE a.pid = rebuild.pid);

-- Takes over what there is to do from a rebuilder that is gone, or from any if the caller insists.
CREATE FUNCTION store.claim_rebuild(claimant uuid, release text, can_mask boolean, insists boolean)
RETURNS SETOF store.rebuild LANGUAGE plpgsql AS $$
BEGIN
    PERFORM store.begin_write();
    PERFORM store.require_release(release);
    RETURN QUERY
    UPDATE store.rebuild r SET rebuilder = claimant, pid = pg_backend_pid(), seen_at = now(),
                               events_total = coalesce(events_total, store.count_of_events())
    WHERE (can_mask OR NOT masks)
      -- One that is inside a long step holds the row.
      AND (insists OR NOT store.is_running(r) AND EXISTS (SELECT FROM store.rebuild FOR UPDATE SKIP LOCKED))
    RETURNING r.*;
END $$;

-- Begins each transaction of a rebuild.
CREATE FUNCTION store.go_on_rebuilding(claimant uuid, alone boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM CASE WHEN alone THEN store.shut_out_writers() ELSE store.begin_write() END;
    -- A frozen rebuilder must not keep the workers waiting, and plans must not follow the size of a new table.
    PERFORM set_config('idle_in_transaction_session_timeout', '30s', true), set_config('jit', 'off', true),
            set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
            set_config('plan_cache_mode', 'force_generic_plan', true), set_config('work_mem', '64MB', true);
    UPDATE store.rebuild SET pid = pg_backend_pid(), seen_at = now() WHERE rebuilder = claimant;
    IF NOT FOUND THEN
        RAISE 'another rebuild has taken over' USING ERRCODE = 'LI002';
    END IF;
END $$;

-- As many of these events, in order, as come to about `most_bytes`. One that has been pruned has no payload.
-- `is_outdated` says that the typed values of its facets have not been read again.
CREATE FUNCTION store.stored_events(ids uuid[], most_bytes bigint)
RETURNS TABLE (id uuid, run_id uuid, facet_ids uuid[], warnings text[], is_outdated boolean, payload bytea)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    FOREACH id IN ARRAY ids LOOP
        SELECT e.run_id, e.facet_ids, e.warnings,
               EXISTS (SELECT FROM store.periods WHERE starts <= e.event_time AND e.event_time < ends),
               (SELECT convert_to(string_agg(
                           part.text || coalesce((SELECT body::text FROM store.all_facets f WHERE store.is_facet(
                               f.id, is_loose, hour, part.facet_id, e.event_time) LIMIT 1), ''),
                           '' ORDER BY part.place), 'UTF8')
                FROM unnest(string_to_array(e.skeleton, chr(1)), e.facet_ids) WITH ORDINALITY AS part (text, facet_id, place))
        INTO run_id, facet_ids, warnings, is_outdated, payload
        FROM store.all_events e WHERE e.id = stored_events.id;
        RETURN NEXT;
        most_bytes := most_bytes - coalesce(octet_length(payload), 0);
        EXIT WHEN most_bytes <= 0;
    END LOOP;
END $$;

CREATE FUNCTION store.stored_facets(ids uuid[], most_bytes bigint)
RETURNS TABLE (id uuid, place text, name text, body bytea)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    FOREACH id IN ARRAY ids LOOP
        SELECT f.place, f.name, convert_to(f.body::text, 'UTF8') INTO place, name, body
        FROM store.facets f WHERE f.id = stored_facets.id;
        RETURN NEXT;
        most_bytes := most_bytes - coalesce(octet_length(body), 0);
        EXIT WHEN most_bytes <= 0;
    END LOOP;
END $$;

CREATE FUNCTION store.update_facets(facets store.facet_change[]) RETURNS void
BEGIN ATOMIC
    UPDATE store.facets f SET deleted = n.deleted, normal = n.normal FROM unnest(facets) n
    WHERE f.id = n.id AND (f.deleted, f.normal) IS DISTINCT FROM (n.deleted, n.normal);
    UPDATE store.period_facets f SET normal = n.normal FROM unnest(facets) n
    WHERE f.hour = n.at::timestamptz AND f.id = ANY (ARRAY[n.id]) AND f.normal IS DISTINCT FROM n.normal;
END;

-- An event that turns out to belong to another run is left for that run's turn.
CREATE FUNCTION store.update_events(events store.event_change[]) RETURNS void
BEGIN ATOMIC
    INSERT INTO store.moved_events
    SELECT id FROM unnest(events) n WHERE (SELECT e.run_id IS DISTINCT FROM n.run_id FROM store.all_events e WHERE e.id = n.id)
    ON CONFLICT DO NOTHING;
    UPDATE store.events e
    SET (event_time, run_id, job_id, event_type, producer, warnings)
      = (n.event_time::timestamptz, n.run_id, n.job_id, n.event_type, n.producer, n.warnings)
    FROM unnest(events) n
    WHERE e.id = n.id AND (e.event_time, e.run_id, e.job_id, e.event_type, e.producer, e.warnings)
        IS DISTINCT FROM (n.event_time::timestamptz, n.run_id, n.job_id, n.event_type, n.producer, n.warnings);
    UPDATE store.period_events e
    SET (run_id, job_id, event_type, producer, warnings) = (n.run_id, n.job_id, n.event_type, n.producer, n.warnings)
    FROM unnest(events) n
    WHERE e.event_time = n.event_time::timestamptz AND e.id = ANY (ARRAY[n.id])
      AND (e.run_id, e.job_id, e.event_type, e.producer, e.warnings)
        IS DISTINCT FROM (n.run_id, n.job_id, n.event_type, n.producer, n.warnings);
END;

-- An event whose time is read otherwise now must leave its period, and the hour that has its facets.
CREATE FUNCTION store.loosen_mistimed(events store.event_change[]) RETURNS void
BEGIN ATOMIC
    SELECT store.loosen_events(array_agg(id)) FROM unnest(events) n
    WHERE (SELECT e.event_time <> n.event_time::timestamptz FROM store.period_events e WHERE e.id = n.id)
    HAVING count(*) > 0;
END;

-- Of a stamp or a winner.
CREATE FUNCTION store.event_id(stamp text) RETURNS uuid IMMUTABLE PARALLEL SAFE RETURN substr(stamp, 29, 32)::uuid;

-- What is older than this may have come from events that are gone, or that could not be read again.
CREATE FUNCTION store.horizon() RETURNS timestamptz STABLE
RETURN greatest((SELECT max(horizon) FROM store.pruner), (SELECT spare_before FROM store.rebuild));

-- Removes the rows of these contents, once in a rebuild, so that `write_history` lays them out afresh.
CREATE FUNCTION store.clear_history(history store.history_change[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    cleared CONSTANT store.history_change[] := ARRAY(
        SELECT n FROM unnest(history) n
        WHERE (SELECT facet_id FROM store.confirmed c WHERE c.kind = 'h' AND c.id = n.id) IS NULL);
    ids CONSTANT uuid[] := ARRAY(SELECT id FROM unnest(cleared));
BEGIN
    UPDATE store.facet_history h SET facet = NULL, dataset_id = n.dataset_id, job_id = n.job_id, content_id = n.content_id
    FROM unnest(cleared) n WHERE h.id = n.id;
    DELETE FROM store.column_edges WHERE history_id = ANY (ids);
    DELETE FROM store.claimed_edges WHERE history_id = ANY (ids);
    DELETE FROM store.fields WHERE content_id = ANY (ARRAY(SELECT content_id FROM unnest(cleared)));
END $$;

-- Replaces the rows of these runs by what is staged. Returns false if a staged event has been pruned meanwhile.
CREATE FUNCTION store.apply_staged(run_ids uuid[]) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    ids CONSTANT uuid[] := ARRAY(SELECT unnest(event_ids) FROM store.staged);
    named CONSTANT uuid[] := ARRAY(SELECT DISTINCT d.id FROM store.staged, unnest(datasets) d) || store.nobody();
    portion store.staged;
BEGIN
    PERFORM store.forget_pruned_events(run_ids, store.closing_until());
    IF (SELECT count(*) FROM store.all_events WHERE id = ANY (ids)) < cardinality(ids) THEN
        RETURN false;
    END IF;
    run_ids := run_ids || ARRAY(SELECT DISTINCT u.run_id FROM store.staged, unnest(uses) u WHERE u.declared_at IS NOT NULL);
    PERFORM store.forget_runs(run_ids);
    DELETE FROM store.declared_schemas WHERE event_id = ANY (ids);
    DELETE FROM store.test_results
    WHERE dataset_id = ANY (named) AND (store.event_id(stamp) IN (SELECT unnest(ids))) IS TRUE;
    DELETE FROM store.confirmed_tests
    WHERE dataset_id = ANY (named) AND (store.event_id(stamp) IN (SELECT unnest(ids))) IS TRUE;

    FOR portion IN SELECT * FROM store.staged LOOP
        PERFORM store.clear_history(portion.history);
        PERFORM store.write_derived(portion.runs, portion.uses, portion.versions, portion.history,
                                    portion.tests, portion.edges, portion.jobs, portion.datasets, NULL);
        PERFORM store.confirm(portion.uses, portion.history, portion.tests, portion.edges, portion.jobs, portion.datasets);
        UPDATE store.confirmed c SET facet_id = n.facet_id FROM unnest(portion.history) n
        WHERE c.kind = 'h' AND c.id = n.id AND c.facet_id IS NULL;
    END LOOP;

    DELETE FROM store.moved_events WHERE id = ANY (ids);
    DELETE FROM store.staged;
    UPDATE store.rebuild SET events_done = events_done + cardinality(ids);
    RETURN true;
END $$;

-- Leaves as they are the rows of events that cannot be derived again.
CREATE FUNCTION store.skip_events(ids uuid[]) RETURNS void
BEGIN ATOMIC
    UPDATE store.rebuild SET
        skipped = skipped + cardinality(ids), events_done = events_done + cardinality(ids),
        spare_before = greatest(spare_before, (SELECT max(event_time) + interval '1 microsecond'
                                               FROM store.all_events WHERE id = ANY (ids)));
    DELETE FROM store.moved_events WHERE id = ANY (ids);
END;

CREATE FUNCTION store.finish_rebuild(OUT events bigint, OUT left_out bigint) LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM store.confirmed;
    DELETE FROM store.confirmed_tests;
    DELETE FROM store.staged;
    PERFORM store.queue_everything();
    DELETE FROM store.rebuild RETURNING events_done, skipped INTO events, left_out;
END $$;
