-- The step of a batch that remembers the contents of facets, and lays new ones out as rows.

-- The rows of one part of a stored facet's content. The shapes are those of `ingester.facets`.
CREATE FUNCTION store.content_rows(facet_id uuid, part text) RETURNS TABLE (item jsonb, place bigint) STABLE
BEGIN ATOMIC
    SELECT * FROM jsonb_array_elements((SELECT normal -> part FROM store.facets WHERE id = facet_id)) WITH ORDINALITY;
END;

-- The old name, if this row of the history is a RENAME.
CREATE FUNCTION store.renamed_from(history_id uuid) RETURNS TABLE (id uuid, namespace text, name text) STABLE
BEGIN ATOMIC
    SELECT store.name_id(detail ->> 'namespace', detail ->> 'name'), detail ->> 'namespace', detail ->> 'name'
    FROM store.facet_history h WHERE h.id = history_id AND detail ->> 'change' = 'RENAME' AND detail ? 'name' OFFSET 0;
END;

-- A change that only makes sure of a dataset's row.
CREATE FUNCTION store.mention(id uuid, namespace text, name text) RETURNS store.named_change IMMUTABLE
RETURN (id, namespace, name, NULL, NULL, '{}', NULL)::store.named_change;

-- Returns the contents that are new.
CREATE FUNCTION store.write_history(history store.history_change[]) RETURNS store.history_change[] LANGUAGE plpgsql AS $$
DECLARE
    added uuid[];
BEGIN
    WITH written AS (
        INSERT INTO store.facet_history AS n (id, dataset_id, job_id, content_id, first_seen, last_seen,
                                              first_read, last_read, is_written)
        SELECT id, dataset_id, job_id, content_id, first_seen::timestamptz, last_seen::timestamptz,
               first_read::timestamptz, last_read::timestamptz, is_written
        FROM unnest(history)
        ON CONFLICT (id) DO UPDATE SET
            first_seen = least(n.first_seen, excluded.first_seen),
            last_seen  = greatest(n.last_seen, excluded.last_seen),
            first_read = least(n.first_read, excluded.first_read),
            last_read  = greatest(n.last_read, excluded.last_read),
            is_written = n.is_written OR excluded.is_written
        WHERE excluded.last_seen > n.last_seen OR excluded.first_seen < n.first_seen OR excluded.is_written > n.is_written
           OR excluded.last_read > n.last_read OR least(n.first_read, excluded.first_read) IS DISTINCT FROM n.first_read
           OR n.facet IS NULL  -- a rebuild has cleared it
        RETURNING id, facet
    )
    SELECT array_agg(id) INTO added FROM written WHERE facet IS NULL;

    INSERT INTO store.declared_schemas (schema_id, at, event_id)
    SELECT id, store.won_at(stamp), substr(stamp, 29)::uuid
    FROM unnest(history) CROSS JOIN string_to_table(declarations, ' ') AS stamp
    WHERE declarations IS NOT NULL
    ON CONFLICT DO NOTHING;

    IF added IS NULL THEN
        RETURN '{}';
    END IF;
    history := ARRAY(SELECT n FROM unnest(history) n WHERE (id IN (SELECT unnest(added))) IS TRUE);

    UPDATE store.facet_history AS fresh
    SET (facet, detail) = (SELECT name, normal -> 'detail' FROM store.facets f WHERE f.id = n.facet_id)
    FROM unnest(history) n
    WHERE fresh.id = ANY (ARRAY[n.id]);  -- a plain = may become a merge join that reads the whole index

    INSERT INTO store.fields (content_id, position, field, type, description)
    SELECT content_id, place, item ->> 0, item ->> 1, item ->> 2
    FROM (SELECT DISTINCT ON (content_id) content_id, facet_id FROM unnest(history) n
          WHERE (SELECT true FROM store.fields f WHERE f.content_id = n.content_id LIMIT 1) IS NULL) AS missing
    CROSS JOIN store.content_rows(facet_id, 'fields')
    ORDER BY content_id, place
    ON CONFLICT DO NOTHING;

    INSERT INTO store.column_edges (history_id, position, target_id, target_field, source_id, source_field,
                                    type, subtype, masking, is_stated)
    SELECT id, place, coalesce((item ->> 0)::uuid, dataset_id), item ->> 1, (item ->> 2)::uuid, item ->> 3,
           item ->> 4, item ->> 5, (item ->> 6)::boolean,
           (SELECT name = 'lineage' FROM store.facets f WHERE f.id = n.facet_id)
    FROM unnest(history) n CROSS JOIN store.content_rows(facet_id, 'columns');

    INSERT INTO store.claimed_edges (history_id, target_id, source_id, evidence)
    SELECT id, coalesce((item ->> 0)::uuid, dataset_id), (item ->> 1)::uuid, 'lineage'
    FROM unnest(history) CROSS JOIN store.content_rows(facet_id, 'stated')
    WHERE item ->> 1 IS NOT NULL
    UNION ALL
    SELECT n.id, n.dataset_id, e.source_id, 'column_lineage'
    FROM unnest(history) n CROSS JOIN LATERAL (
        SELECT DISTINCT source_id FROM store.column_edges WHERE history_id = n.id AND NOT is_stated) e
    UNION ALL
    SELECT n.id, n.dataset_id, old.id, 'rename' FROM unnest(history) n CROSS JOIN store.renamed_from(n.id) AS old;

    RETURN history;
END $$;

-- Adds the datasets that the contents mention, so that all are written by one sorted statement.
CREATE FUNCTION store.with_mentioned(datasets store.named_change[], history store.history_change[])
RETURNS store.named_change[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT ON (d.id) d
        FROM unnest(datasets || ARRAY(
            SELECT store.mention((item ->> 0)::uuid, item ->> 1, item ->> 2)
            FROM unnest(history) n CROSS JOIN store.content_rows(n.facet_id, 'names')
            UNION ALL
            SELECT store.mention(old.id, old.namespace, old.name)
            FROM unnest(history) n CROSS JOIN store.renamed_from(n.id) AS old)) d
        ORDER BY d.id, d.first_seen NULLS LAST);
END $$;
