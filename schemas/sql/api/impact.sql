-- What a change may break that the walks do not show: the readers of which no column edge tells.

-- The current versions of jobs that read a node and write nothing. One ends when its job first succeeds at something new.
CREATE FUNCTION store.mere_readers(node uuid, o store.walk_options) RETURNS TABLE (job_id uuid, last_seen timestamptz) STABLE
BEGIN ATOMIC
    SELECT v.job_id, v.last_seen
    FROM store.members(node) m
    JOIN store.job_version_datasets d ON d.dataset_id = m.id AND NOT d.is_output
    JOIN store.job_versions v ON v.id = d.version_id AND NOT v.has_outputs
    WHERE v.first_seen <= coalesce(upper(o.during), 'infinity')
      AND (coalesce(v.completed_at, v.declared_at) IS NOT NULL OR EXISTS (SELECT FROM store.latest_run(v.id, 'open', 'infinity')))
      AND (NOT o.only_current AND o.during IS NULL OR NOT EXISTS (
          SELECT FROM store.job_versions later WHERE later.job_id = v.job_id AND coalesce(later.completed_at, later.declared_at) IS NOT NULL
             AND later.first_seen > v.last_seen AND later.first_seen <= coalesce(upper(o.during), 'infinity')))
      AND NOT EXISTS (SELECT FROM store.job_kinds WHERE job_id = v.job_id AND job_type = 'TEST')
      AND NOT EXISTS (SELECT FROM store.hidden_jobs WHERE id = v.job_id)
      AND (o.limits = '{}' OR (SELECT store.may_read(namespace, o.limits) FROM store.jobs WHERE id = v.job_id));
END;

-- Why an output that reads a node may need this field of it, though no edge says so; else null.
CREATE FUNCTION store.doubt_about(node uuid, field text, version uuid, target uuid, columns uuid) RETURNS TABLE (reason text) STABLE
BEGIN ATOMIC
    SELECT CASE
        WHEN (SELECT true FROM store.output_columns WHERE source_node = node AND store.field_key(source_field) = store.field_key(field)
                 AND set_id = columns AND store.fields_overlap(source_field, field, true) LIMIT 1) THEN NULL
        ELSE nullif(coalesce(
            (SELECT CASE WHEN EXISTS (SELECT FROM unnest(unused) AS named WHERE store.fields_overlap(named, field, true)) THEN 'named_in_sql'
                         WHEN is_doubted THEN 'sql_not_understood' WHEN field IS NOT NULL THEN '' END
             FROM store.sql_sources WHERE (version_id, target_id, source_node) = (version, target, node)),
            (SELECT '' FROM store.output_columns WHERE set_id = columns AND source_node = node LIMIT 1),
            -- The run that it wraps has sent the columns.
            (SELECT '' FROM store.outputs own JOIN store.outputs other ON other.node_id = own.node_id AND other.is_current
             JOIN store.output_columns c ON c.set_id = other.column_set AND c.source_node = node
             WHERE (own.version_id, own.target_id) = (version, target) AND own.wraps LIMIT 1),
            'no_column_lineage'), '') END;
END;

-- This and the two summaries go from a list of names through indexes. Postgres cannot know how short the list is.
CREATE OR REPLACE FUNCTION lineage.unknown_readers(
    namespaces text[], names text[], fields text[] DEFAULT NULL, current boolean DEFAULT true, as_of timestamptz DEFAULT NULL
) RETURNS TABLE (place integer, job_namespace text, job_name text, target_namespace text, target_name text, reason text, last_seen timestamptz)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
    o CONSTANT store.walk_options := store.walk_options(false, NULL, false, current, as_of, true);
    has_temporary CONSTANT boolean := EXISTS (SELECT FROM store.temporary_nodes);
BEGIN
    RETURN QUERY
    WITH RECURSIVE asked (place, node, field) AS (
        SELECT place, a.id, fields[place] FROM store.asked_nodes(namespaces, names, o.limits) a CROSS JOIN unnest(a.places) AS place
        UNION  -- what reads a temporary copy reads the column
        SELECT asked.place, s.far, s.far_field FROM asked CROSS JOIN store.direct_column_steps(ARRAY[(node, field)::store.column_node], o) s
        WHERE has_temporary AND fields IS NOT NULL AND EXISTS (SELECT FROM store.temporary_nodes WHERE node_id = s.far)
    ), nodes AS MATERIALIZED (
        SELECT node, array_agg(place) AS places, array_agg(field) AS own FROM asked GROUP BY node
    ), readers AS MATERIALIZED (
        SELECT each.place, r.job_id, r.node_id, r.last_seen, CASE
            WHEN r.node_id IS NULL THEN 'no_output'
            WHEN fields IS NOT NULL THEN d.reason END AS reason
        FROM nodes n CROSS JOIN LATERAL (
            SELECT f.job_id, f.node_id, f.version_id, f.target_id, f.column_set, f.last_seen
            FROM store.output_sources s JOIN store.followed_outputs(o) f ON f.source_set = s.set_id WHERE s.source_node = n.node
            UNION ALL
            SELECT job_id, NULL, NULL, NULL, NULL, last_seen FROM store.mere_readers(n.node, o) OFFSET 0) r
        CROSS JOIN unnest(n.places, n.own) AS each (place, field)
        CROSS JOIN store.doubt_about(n.node, each.field, r.version_id, r.target_id, r.column_set) d
    ), doubted AS MATERIALIZED (
        SELECT * FROM readers WHERE reason <> 'no_output'
        UNION ALL  -- a run that has yet to name its outputs is no other reader than its job's last
        SELECT * FROM readers r WHERE reason = 'no_output'
           AND (place, job_id) NOT IN (SELECT place, job_id FROM readers WHERE node_id IS NOT NULL)
    )
    SELECT d.place, j.namespace, j.name, t.namespace, t.name, d.reason, max(d.last_seen)
    FROM doubted d
    LEFT JOIN store.job_name(d.job_id, o.limits) j ON true
    LEFT JOIN LATERAL (
        SELECT d.node_id WHERE NOT EXISTS (SELECT FROM store.temporary_nodes WHERE node_id = d.node_id)
        UNION
        SELECT far FROM store.temporary_nodes CROSS JOIN store.steps(ARRAY[node_id], o) WHERE node_id = d.node_id) AS shown (node) ON true
    LEFT JOIN store.node_name(shown.node, o.limits) t ON true
    WHERE coalesce(j.name, t.name) IS NOT NULL
    GROUP BY 1, 2, 3, 4, 5, 6
    ORDER BY d.place, j.name COLLATE "C", j.namespace COLLATE "C", t.name COLLATE "C", t.namespace COLLATE "C", d.reason;
END $$;
COMMENT ON FUNCTION lineage.unknown_readers IS 'For each of several columns, the jobs that read its dataset and may need it, though no column edge says so, and what they write. `place` is the column''s position, from 1, and a null among `fields` is a whole dataset. `reason` is no_column_lineage, sql_not_understood, named_in_sql (it names the column, and no value comes of that) or no_output. With no `fields`, it gives only the last kind, which `downstream` cannot. Tests are left out.';

CREATE OR REPLACE FUNCTION lineage.downstream_of_any(namespaces text[], names text[])
RETURNS SETOF lineage.reached_dataset LANGUAGE plpgsql STABLE AS $$
DECLARE
    o CONSTANT store.walk_options := store.walk_options(false, NULL, false, true, NULL, false);
BEGIN
    RETURN QUERY SELECT * FROM store.reached_datasets(ARRAY(SELECT id FROM store.asked_nodes(namespaces, names, o.limits)), NULL, o);
END $$;
COMMENT ON FUNCTION lineage.downstream_of_any IS 'The other datasets that any of these currently feeds, each once, in one walk. Otherwise as `downstream`.';

-- The summaries find owners by id. The views would look each name up again.
CREATE FUNCTION store.owner_names(ownership jsonb) RETURNS SETOF text IMMUTABLE
BEGIN ATOMIC
    SELECT jsonb_array_elements(ownership -> 'owners') ->> 'name';
END;

CREATE OR REPLACE FUNCTION lineage.summarise_datasets(namespaces text[], names text[])
RETURNS TABLE (place integer, type text, owners text[]) LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    SELECT each.place, summed.* FROM store.asked_nodes(namespaces, names, limits) AS asked CROSS JOIN LATERAL (
        SELECT coalesce((SELECT 'DASHBOARD' FROM store.annotated WHERE id = asked.id AND NOT of_job AND is_dashboard),
                        (SELECT normal ->> 'type' FROM store.dataset_facets WHERE owner_id = right(latest, 36)::uuid AND name = 'datasetType')),
               ARRAY(SELECT DISTINCT owner FROM (
                   SELECT owner FROM store.dataset_facets, store.owner_names(normal) AS owner WHERE owner_id = ANY (owned) AND name = 'ownership'
                   UNION ALL
                   SELECT unnest(a.owners) FROM store.annotated a WHERE id = asked.id AND NOT of_job) AS named ORDER BY 1)
        FROM (SELECT max((d.facets ->> 'datasetType') || d.id::text COLLATE "C") AS latest, array_agg(d.id) AS owned
              FROM store.visible_members(asked.id, limits) d) AS members OFFSET 0) AS summed
    CROSS JOIN unnest(asked.places) AS each (place);
END $$;
COMMENT ON FUNCTION lineage.summarise_datasets IS 'For each of several names, in any spelling, its dataset''s latest `datasetType`, such as VIEW, or DASHBOARD if the site says so, and the owners of all its names. `place` is the name''s position, from 1.';

CREATE OR REPLACE FUNCTION lineage.summarise_jobs(namespaces text[], names text[])
RETURNS TABLE (place integer, owners text[]) LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    SELECT asked.place::integer, ARRAY(
        SELECT DISTINCT o.owner FROM store.jobs_named(store.name_id(asked.namespace, asked.name)) n CROSS JOIN LATERAL (
            SELECT owner FROM store.job_facets, store.owner_names(normal) AS owner WHERE owner_id = n.job_id AND name = 'ownership'
            UNION ALL
            SELECT unnest(a.owners) FROM store.annotated a WHERE id = n.job_id AND of_job) AS o (owner)
        WHERE limits = '{}' OR (SELECT store.may_read(j.namespace, limits) FROM store.jobs j WHERE id = n.job_id) ORDER BY 1)
    FROM unnest(namespaces, names) WITH ORDINALITY AS asked (namespace, name, place);
END $$;
COMMENT ON FUNCTION lineage.summarise_jobs IS 'For each of several names, the owners of all the jobs that it stands for. `place` is the name''s position, from 1.';

CALL store.expose('lineage.unknown_readers', 'lineage.downstream_of_any', 'lineage.summarise_datasets', 'lineage.summarise_jobs');
