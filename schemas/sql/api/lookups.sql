-- Looks up a page's worth of names or runs in one call. The functions are PL/pgSQL, which keeps its plans.

-- Each node once, however many of its partitions are asked for. A graph asks for canonical names, which are quick to tell.
CREATE FUNCTION store.asked_nodes(namespaces text[], names text[], limits text[]) RETURNS TABLE (id uuid, places integer[]) STABLE
BEGIN ATOMIC
    SELECT node.id, array_agg(place::integer)
    FROM unnest(namespaces, names) WITH ORDINALITY AS each (namespace, name, place)
    CROSS JOIN LATERAL (
        SELECT node_id FROM store.nodes WHERE node_id = store.name_id(each.namespace, each.name) AND store.may_read(each.namespace, limits)
        UNION ALL
        SELECT id FROM store.node_named(each.namespace, each.name, limits)
        LIMIT 1) AS node (id)
    WHERE node.id IS NOT NULL GROUP BY node.id;
END;

CREATE FUNCTION store.visible_members(node uuid, limits text[]) RETURNS SETOF store.datasets STABLE
BEGIN ATOMIC
    SELECT * FROM store.datasets WHERE id = ANY (ARRAY(SELECT id FROM store.members(node))) AND store.may_read(namespace, limits);
END;

CREATE OR REPLACE FUNCTION lineage.resolve_datasets(namespaces text[], names text[], max_each integer DEFAULT 10)
RETURNS SETOF lineage.resolved LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    SELECT unnest(asked.places), c.namespace, c.name, sent.*
    FROM store.asked_nodes(namespaces, names, limits) AS asked
    CROSS JOIN store.node_name(asked.id, limits) c
    CROSS JOIN LATERAL (
        SELECT min(d.first_seen) OVER (), max(d.last_seen) OVER (), d.namespace, d.name,
               row_number() OVER (ORDER BY d.last_seen DESC NULLS LAST, d.id)::integer AS recency
        FROM store.visible_members(asked.id, limits) d ORDER BY recency LIMIT max_each) AS sent;
END $$;
COMMENT ON FUNCTION lineage.resolve_datasets IS 'For each of several names, in any spelling, its dataset and the `max_each` names under which that was last seen. Use those in the views, which keep names as sent.';

CREATE OR REPLACE FUNCTION lineage.describe_datasets(namespaces text[], names text[])
RETURNS TABLE (place integer, canonical_namespace text, canonical_name text, first_seen timestamptz, last_seen timestamptz,
               sent_namespaces text[], sent_names text[], description text, lifecycle text, fields jsonb, tags jsonb)
LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    SELECT place, c.namespace, c.name, sent.first_seen, sent.last_seen, sent.namespaces, sent.names,
           coalesce((SELECT description FROM store.described WHERE id = asked.id AND NOT of_job), (
               SELECT normal ->> 'description' FROM store.dataset_facets WHERE owner_id = right(sent.documentation, 36)::uuid AND name = 'documentation')),
           (SELECT normal #>> '{detail, change}' FROM store.dataset_facets WHERE owner_id = right(sent.lifecycle, 36)::uuid AND name = 'lifecycleStateChange'),
           coalesce((SELECT fields FROM store.field_lists WHERE content_id = (SELECT content_id FROM store.node_fields WHERE node_id = asked.id)), '[]'),
           store.with_site_tags(asked.id, (SELECT normal -> 'tags' FROM store.dataset_facets WHERE owner_id = right(sent.tags, 36)::uuid AND name = 'tags'))
    FROM store.asked_nodes(namespaces, names, limits) AS asked
    CROSS JOIN store.node_name(asked.id, limits) c
    CROSS JOIN LATERAL (
        SELECT min(first_seen) AS first_seen, max(last_seen) AS last_seen,
               (array_agg(namespace))[:10] AS namespaces, (array_agg(name))[:10] AS names,
               max((facets ->> 'documentation') || id::text COLLATE "C") AS documentation, max((facets ->> 'tags') || id::text COLLATE "C") AS tags,
               max((facets ->> 'lifecycleStateChange') || id::text COLLATE "C") AS lifecycle
        FROM (SELECT * FROM store.visible_members(asked.id, limits) ORDER BY last_seen DESC NULLS LAST, id) AS member) AS sent
    CROSS JOIN unnest(asked.places) AS place;  -- among the columns, it would have the others worked out twice
END $$;
COMMENT ON FUNCTION lineage.describe_datasets IS 'For each of several names, in any spelling, its dataset. `place` is the name''s position, from 1. The times, description, lifecycle change and tags are taken over all the dataset''s names, and `fields` is `dataset_fields`. `sent_` are the ten names last seen, for use in the views.';

CREATE OR REPLACE FUNCTION lineage.resolve_jobs(namespaces text[], names text[], max_each integer DEFAULT 1)
RETURNS SETOF lineage.resolved LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    SELECT asked.place::integer, c.namespace, c.name, sent.first_seen, sent.last_seen, sent.namespace, sent.name, sent.recency
    FROM unnest(namespaces, names) WITH ORDINALITY AS asked (namespace, name, place)
    CROSS JOIN LATERAL (
        SELECT j.id, min(j.first_seen) OVER () AS first_seen, max(j.last_seen) OVER () AS last_seen, j.namespace, j.name,
               row_number() OVER (ORDER BY j.last_seen DESC, j.id)::integer AS recency
        FROM store.jobs j
        WHERE id = ANY (ARRAY(SELECT job_id FROM store.jobs_named(store.name_id(asked.namespace, asked.name))))
          AND store.may_read(j.namespace, limits)
        ORDER BY recency LIMIT max_each) AS sent
    CROSS JOIN store.job_name(sent.id, limits) c;
END $$;
COMMENT ON FUNCTION lineage.resolve_jobs IS 'For each of several names, the `max_each` latest jobs that it stands for. A canonical name stands for all the jobs that have it; any other, for its own job.';

CREATE OR REPLACE FUNCTION lineage.run_uses(run_ids uuid[]) RETURNS SETOF lineage.run_use LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    IF limits <> '{}' THEN
        run_ids := ARRAY(SELECT id FROM store.visible_runs WHERE id = ANY (run_ids));
    END IF;
    RETURN QUERY
    WITH uses AS (  -- grouped rather than joined, which would be planned for a few rows
        SELECT run_id, is_output, node, array_agg(DISTINCT dataset_id) FILTER (WHERE dataset_id IS NOT NULL) AS datasets,
               (array_agg(writer ORDER BY writer DESC NULLS LAST))[1] AS writer
        FROM (SELECT u.run_id, u.is_output, node.id AS node, u.dataset_id, CASE WHEN u.is_output THEN u.run_id END AS writer
              FROM store.run_datasets u CROSS JOIN store.node_of(u.dataset_id) AS node WHERE u.run_id = ANY (run_ids)
              UNION ALL
              SELECT reader, false, node, NULL, writer FROM store.writers(run_ids)
              WHERE limits = '{}' OR (SELECT true FROM store.visible_runs WHERE id = writer)) AS each
        GROUP BY run_id, is_output, node
    )
    SELECT u.run_id, CASE WHEN u.is_output THEN 'output' ELSE 'input' END, d.namespace, d.name, c.namespace, c.name, u.writer,
           (SELECT v.listed_id FROM store.runs r JOIN store.job_version_runs own ON (own.run_id, own.job_id) = (r.id, r.job_id)
            JOIN store.job_versions v ON v.id = own.version_id WHERE r.id = u.run_id)
    FROM uses u JOIN store.datasets d ON d.id = ANY (u.datasets) CROSS JOIN store.node_name(u.node, limits) c
    WHERE store.may_read(d.namespace, limits);
END $$;
COMMENT ON FUNCTION lineage.run_uses IS 'The inputs and outputs of several runs, and for each input the run that wrote what was read.';

CREATE OR REPLACE FUNCTION lineage.last_writes(namespaces text[], names text[])
RETURNS TABLE (place integer, run_id uuid, ended_at timestamptz, dropped_at timestamptz) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    SELECT place, CASE WHEN limits = '{}' THEN s.written_by ELSE (SELECT id FROM store.visible_runs WHERE id = s.written_by) END,
           s.written_at, s.dropped_at
    FROM store.asked_nodes(namespaces, names, limits) AS asked LEFT JOIN store.node_states s ON s.node_id = asked.id
    CROSS JOIN unnest(asked.places) AS place;
END $$;
COMMENT ON FUNCTION lineage.last_writes IS 'For each of several datasets, in any spelling, its last successful write and whether it was dropped since, as in `datasets`.';

CALL store.expose('lineage.describe_datasets', 'lineage.last_writes',
                  'lineage.resolve_datasets', 'lineage.resolve_jobs', 'lineage.run_uses');
