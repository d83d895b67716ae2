-- Which of the schemas that were sent for a dataset count. The work grows with its distinct schemas, not its runs.
-- A schema is the dataset's own, whoever wrote it, so this reads the runs that are hidden from the reader too.

-- When one row of `facet_history` was first and last written, or read. A write is a run that did not fail, a job
-- event or a dataset event, and `_by` is its id.
CREATE TYPE store.sent_schema AS (
    id uuid, content_id uuid, has_types boolean, is_written boolean,
    first_at timestamptz, first_by uuid, last_at timestamptz, last_by uuid);

CREATE FUNCTION store.has_types(content uuid) RETURNS TABLE (found boolean) STABLE
BEGIN ATOMIC  -- no row for an empty schema
    SELECT coalesce((SELECT true FROM store.fields WHERE content_id = content AND type <> '' LIMIT 1), false)
    FROM store.fields WHERE content_id = content LIMIT 1;
END;

-- With `inclusive`, a write at that very time by that run or event counts too.
CREATE FUNCTION store.next_write_of(schema uuid, after timestamptz, after_by uuid, inclusive boolean)
RETURNS TABLE (at timestamptz, by_id uuid) STABLE
BEGIN ATOMIC
    (SELECT schema_at, run_id FROM store.run_datasets CROSS JOIN store.unfailed(run_id)
     WHERE schema_id = schema AND (schema_at, run_id) >= (after, after_by) AND lifecycle <> 1 AND (lifecycle <> 4 OR has_sources)
       AND (inclusive OR (schema_at, run_id) <> (after, after_by))
     ORDER BY 1, 2 LIMIT 1)
    UNION ALL
    (SELECT at, event_id FROM store.declared_schemas WHERE schema_id = schema AND (at, event_id) >= (after, after_by)
       AND (inclusive OR (at, event_id) <> (after, after_by))
     ORDER BY 1, 2 LIMIT 1)
    ORDER BY 1, 2 LIMIT 1;
END;

CREATE FUNCTION store.last_write_of(schema uuid, before timestamptz) RETURNS TABLE (at timestamptz, by_id uuid) STABLE
BEGIN ATOMIC
    (SELECT schema_at, run_id FROM store.run_datasets CROSS JOIN store.unfailed(run_id)
     WHERE schema_id = schema AND schema_at < before AND lifecycle <> 1 AND (lifecycle <> 4 OR has_sources)
     ORDER BY 1 DESC, 2 DESC LIMIT 1)
    UNION ALL
    (SELECT at, event_id FROM store.declared_schemas WHERE schema_id = schema AND at < before ORDER BY 1 DESC, 2 DESC LIMIT 1)
    ORDER BY 1 DESC, 2 DESC LIMIT 1;
END;

-- `max_drops` is as in `store.creations`.
CREATE FUNCTION store.sent_schemas(node uuid, max_drops integer) RETURNS store.sent_schema[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    sent store.sent_schema[];
BEGIN
    sent := ARRAY(
        SELECT (h.id, h.content_id, typed.found, use.is_written, use.first_at, use.first_by, use.last_at, use.last_by)::store.sent_schema
        FROM (SELECT content_id, array_agg(own) AS rows  -- a table's partitions share their contents
              FROM store.members(node) m CROSS JOIN LATERAL (
                  SELECT content_id, own FROM store.facet_history own WHERE dataset_id = m.id AND facet = 'schema' OFFSET 0) AS each
              GROUP BY content_id) AS content
        CROSS JOIN store.has_types(content.content_id) AS typed
        CROSS JOIN unnest(content.rows) h
        CROSS JOIN LATERAL (
            SELECT true, first.at, first.by_id, last.at, last.by_id
            FROM store.last_write_of(h.id, 'infinity') AS last, store.next_write_of(h.id, '-infinity', store.nobody(), true) AS first
            UNION ALL  -- a row that says nothing of its senders is from an earlier release
            SELECT false, coalesce(h.first_read, h.first_seen), NULL, coalesce(h.last_read, h.last_seen), NULL
            WHERE h.first_read IS NOT NULL OR NOT h.is_written) AS use (is_written, first_at, first_by, last_at, last_by));
    IF NOT EXISTS (SELECT FROM store.created_members(node)) THEN
        RETURN sent;
    END IF;
    -- A name's first bare CREATE may be no write, and still be all that is known. It is as good as a reader's schema.
    RETURN sent || ARRAY(
        SELECT (c.schema_id, (SELECT content_id FROM store.facet_history WHERE id = c.schema_id), c.schema_rank >= 8,
                c.by_id IS NOT NULL, c.schema_at, c.by_id, c.schema_at, c.by_id)::store.sent_schema
        FROM (SELECT schema_id, schema_rank, schema_at, run_id AS by_id FROM store.creations(node, 'infinity', max_drops)
              UNION ALL
              SELECT first.* FROM store.created_members(node) m CROSS JOIN LATERAL (
                  SELECT schema_id, schema_rank, schema_at, NULL::uuid FROM store.run_datasets CROSS JOIN store.unfailed(run_id)
                  WHERE dataset_id = m.id AND lifecycle = 4 AND NOT has_sources
                  ORDER BY first_seen FETCH FIRST ROW WITH TIES) AS first) c
        WHERE c.schema_id IS NOT NULL);
END $$;

-- How a field's name is compared.
CREATE FUNCTION store.field_name_key(field text, ignores_case boolean) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN ignores_case THEN lower(field COLLATE "C") ELSE field END;

-- `place` is 1 for the current one, and counts up through the earlier.
CREATE TYPE store.accepted_schema AS (
    content_id uuid, has_types boolean, is_written boolean, first_at timestamptz, last_at timestamptz, place bigint);

-- Readers' schemas, leaving out each whose columns an earlier one had too.
CREATE FUNCTION store.widening_reads(sent store.sent_schema[], typed boolean, node uuid)
RETURNS store.sent_schema[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    reads store.sent_schema[] := ARRAY(
        SELECT (NULL, content_id, typed, false, min(first_at), NULL, max(last_at), NULL)::store.sent_schema
        FROM unnest(sent) WHERE has_types = typed AND NOT is_written GROUP BY content_id);
    ignores_case boolean;
BEGIN
    IF cardinality(reads) < 2 THEN
        RETURN reads;
    END IF;
    ignores_case := store.ignores_case(node);
    RETURN ARRAY(
        WITH named AS MATERIALIZED (
            SELECT r, ARRAY(SELECT store.field_name_key(field, ignores_case) FROM store.fields WHERE content_id = r.content_id) AS names
            FROM unnest(reads) r
        ), ordered AS MATERIALIZED (
            SELECT *, row_number() OVER (ORDER BY (r).first_at, cardinality(names) DESC, (r).content_id) AS place FROM named
        )
        SELECT r FROM ordered one
        WHERE NOT EXISTS (SELECT FROM ordered earlier WHERE earlier.place < one.place AND earlier.names @> one.names));
END $$;

-- Once a schema with types has been written, only such schemas count. Until then readers' count, and so do those
-- without types.
CREATE FUNCTION store.accepted_schemas(sent store.sent_schema[], node uuid)
RETURNS store.accepted_schema[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    typed_since CONSTANT timestamptz := (SELECT min(first_at) FROM unnest(sent) WHERE has_types AND is_written);
    counted store.sent_schema[] := ARRAY(
        SELECT s FROM unnest(sent) s WHERE is_written AND (has_types OR content_id IN (
            SELECT content_id FROM unnest(sent) WHERE is_written AND first_at < coalesce(typed_since, 'infinity'))));
BEGIN
    IF typed_since IS NULL THEN
        counted := counted || store.widening_reads(sent, true, node);
    END IF;
    IF counted = '{}' THEN
        counted := store.widening_reads(sent, false, node);
    END IF;
    RETURN ARRAY(
        SELECT (content_id, has_types, is_written, first_at, last_at,
                row_number() OVER (ORDER BY has_types DESC, CASE WHEN is_written THEN last_at ELSE first_at END DESC,
                                            last_by DESC, content_id DESC))::store.accepted_schema
        FROM (SELECT DISTINCT ON (content_id) content_id, has_types, is_written,
                     min(first_at) OVER (PARTITION BY content_id) AS first_at, last_at, last_by
              FROM unnest(counted) ORDER BY content_id, last_at DESC, last_by DESC) AS each
        ORDER BY each.has_types DESC, CASE WHEN is_written THEN last_at ELSE first_at END DESC, last_by DESC, content_id DESC);
END $$;

-- Whether the latest `schema` facet under any of its names is a deletion.
CREATE FUNCTION store.is_schema_deleted(node uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT bool_and((SELECT deleted FROM store.facets WHERE id = store.facet_id(winner))) IS TRUE
            FROM (SELECT winner FROM store.members(node) m CROSS JOIN LATERAL (
                      SELECT facets ->> 'schema' AS winner FROM store.datasets WHERE id = m.id OFFSET 0) d
                  WHERE winner IS NOT NULL ORDER BY left(winner, 60) COLLATE "C" DESC FETCH FIRST ROW WITH TIES) AS latest);
END $$;
