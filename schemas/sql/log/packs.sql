-- Reads and changes the log.

-- The twin of `ingester.store.packs.PACK_SIZE`. Stored events depend on it.
CREATE FUNCTION store.pack_size() RETURNS integer IMMUTABLE PARALLEL SAFE RETURN 131072;

-- The packs that some bytes lie in, and where in each.
CREATE FUNCTION store.extents(first_pack bigint, start integer, length integer) RETURNS TABLE (pack_id bigint, bytes int4range)
IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT first_pack + n, int4range(greatest(start - n * store.pack_size(), 0), least(start + length - n * store.pack_size(), store.pack_size()))
    FROM generate_series(start / store.pack_size(), (start + length - 1) / store.pack_size()) AS n;
END;

-- Postgres decompresses a pack only as far as the last byte that is asked for.
CREATE FUNCTION store.read_bytes(first_pack bigint, start integer, length integer) RETURNS bytea
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF start + length <= store.pack_size() THEN
        RETURN (SELECT substr(payloads, start + 1, length) FROM store.packs WHERE id = first_pack);
    END IF;
    RETURN (SELECT string_agg((SELECT substr(payloads, lower(bytes) + 1, upper(bytes) - lower(bytes)) FROM store.packs WHERE id = pack_id),
                              '' ORDER BY pack_id)
            FROM store.extents(first_pack, start, length));
END $$;

CREATE FUNCTION store.read_json(first_pack bigint, start integer, length integer) RETURNS jsonb STABLE PARALLEL SAFE
RETURN convert_from(store.read_bytes(first_pack, start, length), 'UTF8')::jsonb;

-- As many of these events, in order, as come to about `most_bytes`. One that is gone has no payload. Each pack
-- is decompressed once.
CREATE FUNCTION store.stored_events(ids uuid[], most_bytes bigint)
RETURNS TABLE (id uuid, received_at text, topic text, "partition" integer, "offset" bigint, warnings text[], payload bytea) STABLE
BEGIN ATOMIC
    SELECT wanted, to_json(received_at) #>> '{}', kafka_topic, kafka_partition, kafka_offset, warnings,
           CASE WHEN start + length <= store.pack_size() THEN substr(plain, start + 1, length) ELSE store.read_bytes(pack, start, length) END
    FROM (SELECT (e).pack_id AS pack, max((e).start + (e).length) AS reach, array_agg(id) AS own_ids, array_agg(place) AS places,
                 array_agg(e) AS events
          FROM (SELECT wanted.id, place, e, sum(length) OVER (ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before
                FROM unnest(ids) WITH ORDINALITY AS wanted (id, place) LEFT JOIN store.events e ON e.id = ANY (ARRAY[wanted.id])) AS each
          WHERE coalesce(before, 0) < most_bytes GROUP BY 1) AS by_pack
    LEFT JOIN LATERAL (SELECT kafka_topic, substr(payloads, 1, reach) AS plain FROM store.packs WHERE id = pack OFFSET 0) AS opened ON true
    CROSS JOIN LATERAL (SELECT unnest(own_ids) AS wanted, unnest(places) AS place, unnest(events) AS e) AS own
    CROSS JOIN LATERAL (SELECT (e).*) AS event
    ORDER BY place;
END;

-- The latest facet of each name, for each run. The usual case of `store.read_bytes` is written out, as a scan would
-- spend a third of its time on the calls.
CREATE VIEW store.run_facets AS
SELECT r.id AS run_id, f.facet, f.event_id, f.event_time, f.has_tags,
       convert_from(CASE WHEN f.start + f.length <= store.pack_size() THEN substr(f.payloads, f.start + 1, f.length)
                         ELSE store.read_bytes(f.pack_id, f.start, f.length) END, 'UTF8')::jsonb AS body
FROM store.runs r CROSS JOIN LATERAL (
    SELECT DISTINCT ON (1) p.facet_names[run_facets[n]] AS facet, pack_id, p.payloads,
           start + run_facets[cardinality(run_facets) / 3 + n] AS start,
           run_facets[cardinality(run_facets) / 3 * 2 + n] AS length, e.id AS event_id, event_time, has_tags
    FROM (SELECT * FROM store.events WHERE run_id = r.id AND r.facet_events IS NULL
          UNION ALL
          SELECT * FROM store.events WHERE id = ANY (r.facet_events) AND r.facet_events IS NOT NULL) e
    JOIN store.packs p ON p.id = e.pack_id
    CROSS JOIN LATERAL (SELECT generate_series(1, cardinality(run_facets) / 3)) AS each (n)  -- in FROM it would store its rows
    ORDER BY 1, event_time DESC, array_position('{START, RUNNING, COMPLETE, ABORT, FAIL}', event_type) DESC NULLS LAST, e.id DESC) f;

-- Spaces take the place of the other bytes, so that no event moves. They compress to almost nothing.
CREATE FUNCTION store.keep_only(payloads bytea, used int4multirange) RETURNS bytea LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    plain CONSTANT bytea := payloads || '';  -- decompressed once
BEGIN
    RETURN (SELECT string_agg(repeat(' ', lower(bytes) - last_end)::bytea || substr(plain, lower(bytes) + 1, upper(bytes) - lower(bytes)),
                              '' ORDER BY bytes)
            FROM (SELECT bytes, lag(upper(bytes), 1, 0) OVER (ORDER BY bytes) AS last_end FROM unnest(used) AS bytes) AS each);
END $$;

CREATE FUNCTION store.reserve_pack_ids() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN nextval('store.pack_ids');
END $$;
CALL store.expose('store.read_bytes', 'store.reserve_pack_ids');

-- Returns the events that were stored before.
CREATE FUNCTION store.write_events(first_pack bigint, events store.event_change[]) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    added uuid[];
BEGIN
    WITH written AS (
        INSERT INTO store.events (id, run_id, job_id, event_time, received_at, kafka_partition, kafka_offset, pack_id, start,
                                  length, has_tags, event_type, warnings, failed_tests, run_facets, statement_id)
        SELECT id, run_id, job_id, event_time::timestamptz, coalesce(received_at::timestamptz, now()), kafka_partition, kafka_offset,
               first_pack + pack, start, length, has_tags, event_type, warnings, failed_tests, run_facets::integer[], statement_id
        FROM unnest(events)
        ON CONFLICT DO NOTHING
        RETURNING id
    )
    SELECT coalesce(array_agg(id), '{}') INTO added FROM written;
    RETURN CASE WHEN cardinality(added) < cardinality(events) THEN ARRAY(SELECT id FROM unnest(events) EXCEPT SELECT unnest(added)) ELSE '{}' END;
END $$;

-- An event or two compress poorly alone, so the pack of a small batch is added to an open one of its producer, which is
-- written again for that. Returns false if there is none.
CREATE FUNCTION store.append_pack(new store.packs, event_ids uuid[]) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    open record;
BEGIN
    SELECT id, length(payloads) AS length, facet_names || ARRAY(SELECT unnest(new.facet_names) EXCEPT SELECT unnest(facet_names)) AS names
    INTO open FROM store.packs
    WHERE is_open AND hashtext(coalesce(producer, '')) = hashtext(coalesce(new.producer, ''))
      AND (kafka_topic, producer) IS NOT DISTINCT FROM (new.kafka_topic, new.producer)
    LIMIT 1 FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    UPDATE store.events SET pack_id = open.id, start = start + open.length, run_facets = nullif(ARRAY(
        SELECT CASE WHEN n <= cardinality(run_facets) / 3 THEN array_position(open.names, new.facet_names[value]) ELSE value END
        FROM unnest(run_facets) WITH ORDINALITY AS each (value, n)), '{}')
    WHERE id = ANY (event_ids) AND pack_id = new.id;
    UPDATE store.packs SET
        payloads = payloads || new.payloads, facet_names = open.names, is_open = open.length + length(new.payloads) < store.pack_size() / 4,
        used = used + (SELECT range_agg(int4range(lower(bytes) + open.length, upper(bytes) + open.length)) FROM unnest(new.used) AS bytes)
    WHERE id = open.id;
    RETURN true;
END $$;

-- `packs` cut up `payloads`, and `known` are the events to leave out.
CREATE FUNCTION store.write_packs(first_pack bigint, payloads bytea, packs store.pack_change[], events store.event_change[], known uuid[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    is_small CONSTANT boolean := length(payloads) < store.pack_size() / 4;
BEGIN
    INSERT INTO store.packs
    SELECT (new).* FROM (
        SELECT (first_pack + number, false, is_small, coalesce(used, int4multirange(int4range(0, length))), kafka_topic, producer, facet_names,
                CASE WHEN known = '{}' THEN substr(payloads, start + 1, length)
                     ELSE store.keep_only(substr(payloads, start + 1, length), used) END)::store.packs AS new
        FROM unnest(packs) LEFT JOIN (
            SELECT pack_id AS number, range_agg(bytes) AS used FROM unnest(events), store.extents(pack, start, length)
            WHERE known <> '{}' AND (id NOT IN (SELECT unnest(known))) IS TRUE GROUP BY 1) AS unknown USING (number)
        WHERE known = '{}' OR used IS NOT NULL OFFSET 0) AS each
    WHERE CASE WHEN is_small THEN NOT store.append_pack(new, ARRAY(SELECT id FROM unnest(events))) ELSE true END;
END $$;

-- Deletes the events of these runs, and these others, with the facts that belong to one event. Returns the ids under
-- which any of them stood in for runs. Packs that are left with no event go too.
CREATE FUNCTION store.delete_events(run_ids uuid[], other_ids uuid[]) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    stand_ins uuid[];
    emptied bigint[];
BEGIN
    WITH gone AS (DELETE FROM store.events WHERE run_id = ANY (run_ids) RETURNING id, pack_id, start, length),
    others AS (DELETE FROM store.events WHERE id = ANY (other_ids) RETURNING id, pack_id, start, length),
    thinned AS (
        UPDATE store.packs p SET used = used - freed.bytes, has_garbage = true
        FROM (SELECT e.pack_id, range_agg(bytes) AS bytes
              FROM (TABLE gone UNION ALL TABLE others) AS each, store.extents(pack_id, start, length) e GROUP BY e.pack_id) AS freed
        WHERE p.id = ANY (ARRAY[freed.pack_id]) RETURNING id, used
    ), declared AS (DELETE FROM store.run_evidence WHERE declared_by = ANY (ARRAY(SELECT id FROM gone) || other_ids) RETURNING run_id)
    SELECT ARRAY(SELECT DISTINCT run_id FROM declared), ARRAY(SELECT id FROM thinned WHERE isempty(used)) INTO stand_ins, emptied;
    DELETE FROM store.packs WHERE id = ANY (emptied);
    DELETE FROM store.declared_schemas WHERE event_id = ANY (other_ids);
    RETURN stand_ins;
END $$;

-- A name stays in its place if the payloads have it, or may have it with other escapes or in the next pack.
CREATE FUNCTION store.keep_names(names text[], payloads bytea) RETURNS text[] STABLE
RETURN ARRAY(SELECT CASE WHEN length(payloads) = store.pack_size() OR name COLLATE "C" !~ '^[ -~]*$'
                           OR position(convert_to(to_json(name)::text, 'UTF8') IN payloads) > 0 THEN name ELSE '' END
             FROM unnest(names) WITH ORDINALITY AS each (name, n) ORDER BY n);

-- Blanks what deleted events have left in some packs, and returns how many those were.
CREATE FUNCTION store.scrub_packs(most integer) RETURNS bigint
BEGIN ATOMIC
    WITH scrubbed AS (
        UPDATE store.packs SET (payloads, facet_names, has_garbage) = (
            SELECT kept, store.keep_names(facet_names, kept), false FROM store.keep_only(payloads, used) AS kept)
        WHERE id = ANY (ARRAY(SELECT id FROM store.packs WHERE has_garbage ORDER BY id LIMIT most)) RETURNING id)
    SELECT count(*) FROM scrubbed;
END;
