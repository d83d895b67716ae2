-- Opens periods, and drops them. The functions that do so run as the tables' owner, which a worker need not be.

CREATE FUNCTION store.partition_name(parent text, starts timestamptz) RETURNS text STABLE
RETURN format('store.%I', parent || to_char(starts AT TIME ZONE 'UTC', '_YYYYMMDD'));

CREATE FUNCTION store.needs_period(day timestamptz, least_events bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM store.periods WHERE day < ends AND (starts <= day OR is_closing))
       AND (SELECT coalesce(sum(count), 0) FROM store.event_counts
            WHERE quarter >= day AND quarter < day + interval '24 hours' AND is_loose) >= least_events;
END $$;

-- Gives the day of this time a period, if that many of its events are loose. Returns why it could not, if so: the
-- events then stay loose, which is no reason to stop.
CREATE FUNCTION store.open_period(event_time text, least_events bigint) RETURNS text LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    day CONSTANT timestamptz := store.start_of('24 hours', event_time::timestamptz);
    until timestamptz;
    parent text;
BEGIN
    IF NOT store.needs_period(day, least_events) THEN
        RETURN NULL;
    END IF;
    PERFORM store.shut_out_writers();
    IF NOT store.needs_period(day, least_events) THEN
        RETURN NULL;
    END IF;
    -- Each partition adds to the planning of a query, so after every 36 they become eight times as long. But where
    -- prunes keep at most 100 days, each should find a whole period to drop.
    SELECT least(day + interval '24 hours' * 8 ^ CASE
                     WHEN count(*) < 108 AND (SELECT max(horizon) FROM store.pruner) >= day - interval '100 days' THEN 0
                     ELSE least(count(*) / 36, 6) END,
                 min(starts) FILTER (WHERE starts > day))
    INTO until FROM store.periods;
    FOREACH parent IN ARRAY ARRAY['period_events', 'period_facets'] LOOP
        -- Unlike CREATE TABLE ... PARTITION OF, this waits for no reader.
        EXECUTE format('CREATE TABLE %1$s (LIKE store.%2$I INCLUDING CONSTRAINTS INCLUDING COMPRESSION);
                        ALTER TABLE store.%2$I ATTACH PARTITION %1$s FOR VALUES FROM (%3$L) TO (%4$L)',
                       store.partition_name(parent, day), parent, to_json(day) #>> '{}', to_json(until) #>> '{}');
    END LOOP;
    INSERT INTO store.periods (starts, ends) VALUES (day, until);
    RETURN NULL;
EXCEPTION WHEN OTHERS THEN
    RETURN SQLERRM;
END $$;

-- Makes these events loose, with their facets. Shut the workers out first, or one could store a duplicate meanwhile.
CREATE FUNCTION store.loosen(times timestamptz[], ids uuid[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    moved bigint;
BEGIN
    WITH gone AS (
        DELETE FROM store.period_events e USING unnest(times, ids) AS wanted (at, id)
        WHERE e.event_time = wanted.at AND e.id = wanted.id
        RETURNING e.*
    ), facets AS (
        INSERT INTO store.facets (id, deleted, place, name, normal, body)
        SELECT f.id, false, f.place, f.name, f.normal, f.body
        FROM (SELECT DISTINCT store.start_of('1 hour', event_time), unnest(facet_ids) FROM gone) AS used (hour, id)
        CROSS JOIN LATERAL (SELECT * FROM store.period_facets WHERE hour = used.hour AND id = used.id OFFSET 0) f
        ON CONFLICT DO NOTHING
    )
    INSERT INTO store.events (id, event_time, received_at, kafka_topic, kafka_partition, kafka_offset, run_id, job_id,
                              event_type, producer, warnings, facet_ids, skeleton)
    SELECT id, event_time, received_at, kafka_topic, kafka_partition, kafka_offset, run_id, job_id,
           event_type, producer, warnings, facet_ids, skeleton
    FROM gone;
    GET DIAGNOSTICS moved = ROW_COUNT;
    RETURN moved;
END $$;

-- The same for a rebuild, which must not keep what is left of a pruned run.
CREATE FUNCTION store.loosen_events(ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM store.shut_out_writers();
    PERFORM store.forget_pruned_events(ARRAY(SELECT run_id FROM store.period_events WHERE id = ANY (ids)), store.closing_until());
    PERFORM store.loosen(array_agg(event_time), array_agg(id)) FROM store.period_events WHERE id = ANY (ids);
END $$;

-- Takes the ids of pruned runs.
CREATE FUNCTION store.prune_lingering_events(cutoff timestamptz, ids uuid[]) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM store.forget_pruned_events(ids, store.closing_until());
    RETURN 0;
END $$;

-- It also opens again those that an abandoned prune with a later cutoff closed, once no event lingers in them.
CREATE FUNCTION store.close_periods(pruner uuid, cutoff timestamptz) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM store.pause_writers(pruner);
    UPDATE store.periods SET is_closing = ends <= cutoff WHERE is_closing <> (ends <= cutoff);
END $$;

-- Takes out of the closing periods some of the events that stay: those of these runs, and those with no run.
CREATE FUNCTION store.save_events(pruner uuid, runs uuid[], most integer) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
    closing timestamptz;
BEGIN
    PERFORM store.pause_writers(pruner);
    closing := store.closing_until();
    RETURN (SELECT store.loosen(array_agg(event_time), array_agg(id))
            FROM (SELECT e.* FROM unnest(runs) AS run CROSS JOIN LATERAL (
                      SELECT event_time, id FROM store.period_events WHERE run_id = run AND event_time < closing OFFSET 0) e
                  UNION ALL
                  SELECT event_time, id FROM store.period_events WHERE run_id IS NULL AND event_time < closing
                  LIMIT most) AS staying);
END $$;

-- The runs that may have events in a closing period.
CREATE FUNCTION store.outliving_runs() RETURNS uuid[] STABLE
RETURN ARRAY(SELECT id FROM store.runs WHERE first_event_at < (SELECT store.closing_until()));

-- Drops the first closing period. Returns how many facet bodies it had, by the statistics; null if there is none.
CREATE FUNCTION store.drop_period(pruner uuid) RETURNS bigint LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    period store.periods;
    facets bigint;
BEGIN
    SELECT * INTO period FROM store.periods WHERE is_closing ORDER BY starts LIMIT 1;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    facets := store.about_how_many(store.partition_name('period_facets', period.starts)::regclass);
    PERFORM store.pause_writers(pruner);
    PERFORM store.save_events(pruner, store.outliving_runs(), NULL);  -- a rebuild may have moved an event to such a run
    -- Readers queue behind this too.
    PERFORM set_config('lock_timeout', '200ms', true);
    EXECUTE format('DROP TABLE %s, %s', store.partition_name('period_events', period.starts),
                   store.partition_name('period_facets', period.starts));
    DELETE FROM store.periods WHERE starts = period.starts;
    DELETE FROM store.event_counts WHERE quarter >= period.starts AND quarter < period.ends AND NOT is_loose;
    RETURN facets;
END $$;

-- For when a long reader, such as pg_dump, keeps the closing periods from being dropped.
CREATE FUNCTION store.empty_periods(pruner uuid, most integer) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
    closing timestamptz;
    taken bigint;
    runs uuid[];
BEGIN
    PERFORM store.pause_writers(pruner);
    closing := store.closing_until();
    SELECT count(*), array_agg(DISTINCT run_id) INTO taken, runs
    FROM (SELECT run_id FROM store.period_events WHERE event_time < closing ORDER BY event_time LIMIT most) AS first;
    PERFORM store.forget_pruned_events(runs, closing);
    PERFORM store.save_events(pruner, runs, most);
    RETURN taken;
END $$;
