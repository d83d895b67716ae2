-- The steps of `store.write_batch` that keep the graph. They run under its planner settings, and in its order.
-- `(x IN (...)) IS TRUE` and scalar subqueries keep the planner from joins that it would size wrongly.

CREATE TYPE store.use_change AS (
    run_id uuid, is_output boolean, dataset_id uuid, job_id uuid, first_seen text, last_seen text,
    lifecycle smallint, facets jsonb);
CREATE TYPE store.note_change AS (
    id uuid, dataset_id uuid, job_id uuid, content_id uuid, first_seen text, last_seen text, facet_id uuid);
CREATE TYPE store.named_change AS (
    id uuid, namespace text, name text, first_seen text, last_seen text, facets jsonb, parent text[]);

-- A flow's digest is the XOR of these, so adding a dataset does not mean reading the others.
CREATE FUNCTION store.mark(is_output boolean, dataset_id uuid) RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN uuid_hash_extended(dataset_id, 1 + is_output::integer);

-- Adds to the flow that a run holds, if it still does. No edge is lost or made too recent: every other run that
-- had the smaller set had it no later than this one.
CREATE FUNCTION store.grow_flow(run uuid, job uuid, seen timestamptz, sides boolean[], datasets uuid[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    flow store.flows;
BEGIN
    SELECT * INTO flow FROM store.flows WHERE run_id = run AND job_id = job;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    WITH added AS (
        INSERT INTO store.flow_datasets (flow_id, is_output, dataset_id)
        SELECT flow.id, * FROM unnest(sides, datasets)
        ON CONFLICT DO NOTHING
        RETURNING store.mark(is_output, dataset_id)
    )
    SELECT flow.digest # coalesce(bit_xor(mark), 0) INTO flow.digest FROM added;
    seen := greatest(seen, flow.last_seen);

    IF EXISTS (SELECT FROM store.flows WHERE digest = flow.digest AND job_id = job AND id <> flow.id) THEN
        DELETE FROM store.flow_datasets WHERE flow_id = flow.id;
        DELETE FROM store.flows WHERE id = flow.id;
        UPDATE store.flows SET last_seen = seen, run_id = run
        WHERE digest = flow.digest AND job_id = job AND last_seen < seen;
    ELSE
        UPDATE store.flows SET last_seen = seen, digest = flow.digest
        WHERE id = flow.id AND (last_seen, digest) <> (seen, flow.digest);
    END IF;
END $$;

-- The caller has locked the runs, so their rows in `run_datasets` are complete, and the jobs, so nobody else
-- touches these flows. In `declared`, the datasets of job events, `run_id` is the id of the event.
CREATE FUNCTION store.write_flows(uses store.use_change[], declared store.use_change[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    -- A set this small has few subsets, and to keep those that occur is cheaper than to replace them every run.
    narrow CONSTANT integer := 5;
BEGIN
    PERFORM store.grow_flow(run_id, job_id, max(last_seen::timestamptz), array_agg(is_output), array_agg(dataset_id))
    FROM unnest(uses) u
    WHERE (SELECT true FROM store.flows f WHERE f.run_id = u.run_id AND f.job_id = u.job_id LIMIT 1)
    GROUP BY run_id, job_id;

    WITH sets AS (
        SELECT run.job_id, run.run_id, whole.*
        FROM (SELECT DISTINCT run_id, job_id FROM unnest(uses)) AS run
        CROSS JOIN LATERAL (
            SELECT bit_xor(store.mark(is_output, dataset_id)) AS digest, max(last_seen) AS last_seen,
                   array_agg(is_output) AS sides, array_agg(dataset_id) AS datasets
            FROM store.run_datasets u
            WHERE u.run_id = run.run_id AND u.job_id = run.job_id
              AND NOT EXISTS (SELECT FROM store.flows f WHERE f.run_id = run.run_id AND f.job_id = run.job_id)
        ) AS whole
        UNION ALL
        SELECT job_id, NULL, bit_xor(store.mark(is_output, dataset_id)), max(last_seen::timestamptz),
               array_agg(is_output), array_agg(dataset_id)
        FROM unnest(declared)
        GROUP BY run_id, job_id
    ), latest AS MATERIALIZED (
        SELECT DISTINCT ON (digest, job_id) gen_random_uuid() AS id, *
        FROM sets
        WHERE sides @> '{true, false}' OR cardinality(sides) > narrow
        ORDER BY digest, job_id, last_seen DESC
    ), written AS (
        INSERT INTO store.flows AS f (id, job_id, digest, last_seen, run_id)
        SELECT id, job_id, digest, last_seen, CASE WHEN cardinality(sides) > narrow THEN run_id END
        FROM latest
        ON CONFLICT (digest, job_id) DO UPDATE SET last_seen = excluded.last_seen, run_id = excluded.run_id
        WHERE excluded.last_seen > f.last_seen
        RETURNING id
    )
    INSERT INTO store.flow_datasets (flow_id, is_output, dataset_id)
    SELECT id, unnest(sides), unnest(datasets) FROM latest
    WHERE (id IN (SELECT id FROM written)) IS TRUE;
END $$;

-- The rows of one part of a stored facet's content. The shapes are those of `ingester.events.normalise`.
CREATE FUNCTION store.content_rows(facet_id uuid, part text) RETURNS TABLE (item jsonb, place bigint) STABLE
BEGIN ATOMIC
    SELECT * FROM jsonb_array_elements((SELECT normal -> part FROM store.facets WHERE id = facet_id)) WITH ORDINALITY;
END;

-- Returns the notes that are new.
CREATE FUNCTION store.write_notes(notes store.note_change[]) RETURNS store.note_change[] LANGUAGE plpgsql AS $$
DECLARE
    added uuid[];
BEGIN
    WITH written AS (
        INSERT INTO store.facet_history AS n (id, dataset_id, job_id, content_id, first_seen, last_seen)
        SELECT id, dataset_id, job_id, content_id, first_seen::timestamptz, last_seen::timestamptz
        FROM unnest(notes)
        ON CONFLICT (id) DO UPDATE SET
            first_seen = least(n.first_seen, excluded.first_seen),
            last_seen  = greatest(n.last_seen, excluded.last_seen)
        WHERE excluded.last_seen > n.last_seen OR excluded.first_seen < n.first_seen
        RETURNING id, facet
    )
    SELECT array_agg(id) INTO added FROM written WHERE facet IS NULL;
    IF added IS NULL THEN
        RETURN '{}';
    END IF;
    notes := ARRAY(SELECT n FROM unnest(notes) n WHERE (id IN (SELECT unnest(added))) IS TRUE);

    UPDATE store.facet_history AS fresh
    SET (facet, detail) = (SELECT name, normal -> 'detail' FROM store.facets f WHERE f.id = n.facet_id)
    FROM unnest(notes) n
    WHERE fresh.id = n.id;

    INSERT INTO store.fields (content_id, position, field, type, description)
    SELECT content_id, place, item ->> 0, item ->> 1, item ->> 2
    FROM (SELECT DISTINCT ON (content_id) content_id, facet_id FROM unnest(notes) n
          WHERE (SELECT true FROM store.fields f WHERE f.content_id = n.content_id LIMIT 1) IS NULL) AS missing
    CROSS JOIN store.content_rows(facet_id, 'fields')
    ORDER BY content_id, place
    ON CONFLICT DO NOTHING;

    INSERT INTO store.column_edges (history_id, position, job_id, target_id, target_field, source_id, source_field,
                                    type, subtype, masking, is_stated)
    SELECT id, place, job_id, coalesce((item ->> 0)::uuid, dataset_id), item ->> 1, (item ->> 2)::uuid, item ->> 3,
           item ->> 4, item ->> 5, (item ->> 6)::boolean,
           (SELECT name = 'lineage' FROM store.facets f WHERE f.id = n.facet_id)
    FROM unnest(notes) n CROSS JOIN store.content_rows(facet_id, 'columns');

    INSERT INTO store.stated_edges (history_id, job_id, target_id, source_id)
    SELECT id, job_id, coalesce((item ->> 0)::uuid, dataset_id), coalesce((item ->> 1)::uuid, store.nobody())
    FROM unnest(notes) CROSS JOIN store.content_rows(facet_id, 'stated');

    RETURN notes;
END $$;

-- Adds the datasets that the notes mention, so that all are written by one sorted statement.
CREATE FUNCTION store.with_mentioned(datasets store.named_change[], notes store.note_change[])
RETURNS store.named_change[] STABLE
RETURN ARRAY(
    SELECT DISTINCT ON (d.id) d
    FROM unnest(datasets || ARRAY(
        SELECT ((item ->> 0)::uuid, item ->> 1, item ->> 2, NULL, NULL, '{}', NULL)::store.named_change
        FROM unnest(notes) n CROSS JOIN store.content_rows(n.facet_id, 'names'))) d
    ORDER BY d.id, d.first_seen NULLS LAST);
