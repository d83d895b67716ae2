-- Lists, a page at a time, for servers. Each reads little more than the rows that it returns.

-- The names that lists show: those that events have named, and canonical names that none has.
CREATE VIEW store.listed_datasets AS
SELECT * FROM store.visible_datasets d
WHERE (first_seen IS NOT NULL OR (SELECT true FROM store.nodes WHERE node_id = d.id LIMIT 1))
  AND NOT EXISTS (SELECT FROM store.hidden_datasets WHERE id = d.id);

-- Steps from one namespace to the next in an index, rather than reading every job and dataset. With the recursion's own guess
-- of 100 rows, Postgres would spend most of a second compiling a query of `namespaces`.
CREATE FUNCTION store.namespace_keys() RETURNS TABLE (key bigint) LANGUAGE plpgsql STABLE ROWS 5 AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    WITH RECURSIVE keys (key) AS (
        SELECT least((SELECT min(namespace_key) FROM store.jobs), (SELECT min(namespace_key) FROM store.datasets))
        UNION ALL
        SELECT least((SELECT min(namespace_key) FROM store.jobs WHERE namespace_key > key),
                     (SELECT min(namespace_key) FROM store.datasets WHERE namespace_key > key))
        FROM keys WHERE key IS NOT NULL
    )
    SELECT key FROM keys
    WHERE key IS NOT NULL AND (limits = '{}' OR store.may_read(
        coalesce((SELECT namespace FROM store.jobs WHERE namespace_key = key ORDER BY first_seen LIMIT 1),
                 (SELECT namespace FROM store.datasets WHERE namespace_key = key ORDER BY first_seen LIMIT 1)), limits));
END $$;
CALL store.expose('store.namespace_keys');

-- The keys of the reader's namespaces, or that of one; null for all. In a scan they cost less to check than a pattern. A key is
-- only a hash, so the rows that are given out must still pass `store.may_read`.
CREATE FUNCTION store.readable_keys(only_namespace text) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE WHEN only_namespace IS NOT NULL OR NOT store.is_unlimited() THEN ARRAY(
        SELECT key FROM store.namespace_keys() WHERE only_namespace IS NULL OR key = store.namespace_key(only_namespace)) END;
END $$;

CREATE OR REPLACE VIEW lineage.namespaces AS
SELECT coalesce(j.namespace, d.namespace) AS namespace, j.first_seen AS first_job_at,
       coalesce(d.first_seen, (SELECT min((SELECT first_seen FROM store.visible_datasets WHERE id = n.dataset_id))
                               FROM store.nodes n WHERE n.node_id = d.id)) AS first_dataset_at,
       (SELECT count(*) FROM store.jobs WHERE namespace_key = k.key)
       - (SELECT count(*) FROM store.jobs WHERE id = ANY (ARRAY(TABLE store.hidden_jobs)) AND namespace_key = k.key) AS jobs,
       (SELECT count(*) FROM store.datasets WHERE namespace_key = k.key AND first_seen IS NOT NULL)
       - (SELECT count(first_seen) FROM store.datasets WHERE id = ANY (ARRAY(TABLE store.hidden_datasets)) AND namespace_key = k.key)
       + (SELECT count(*) FROM store.listed_datasets WHERE namespace_key = k.key AND first_seen IS NULL) AS datasets
FROM store.namespace_keys() k
LEFT JOIN LATERAL (SELECT namespace, first_seen FROM store.visible_jobs WHERE namespace_key = k.key
                   ORDER BY first_seen LIMIT 1) j ON true
LEFT JOIN LATERAL (
    (SELECT id, namespace, first_seen FROM store.visible_datasets
     WHERE namespace_key = k.key AND first_seen IS NOT NULL ORDER BY first_seen LIMIT 1)
    UNION ALL
    (SELECT id, namespace, first_seen FROM store.listed_datasets
     WHERE namespace_key = k.key ORDER BY left(name, 400) COLLATE "C", id LIMIT 1)
    LIMIT 1) d ON true
WHERE coalesce(j.namespace, d.namespace) IS NOT NULL;
CALL store.describe('namespaces', 'Every namespace that holds a job, or a dataset under a name that was sent or is canonical.',
    'namespace', 'The namespace.',
    'first_job_at', 'The earliest `first_seen` of its jobs; null if it has none.',
    'first_dataset_at', 'The same for its datasets. If it has only canonical names that no event gave, that of the first by name.',
    'jobs', 'How many jobs it has that are not hidden.',
    'datasets', 'How many rows `list_datasets` has for it.');

CREATE OR REPLACE VIEW lineage.tags AS
SELECT * FROM (
    SELECT DISTINCT namespace, t.key, t.value
    FROM (SELECT namespace, f.normal FROM store.visible_jobs j JOIN store.job_facets f ON f.owner_id = j.id AND f.name = 'tags'
          UNION
          SELECT namespace, f.normal FROM store.visible_datasets d JOIN store.dataset_facets f ON f.owner_id = d.id AND f.name = 'tags') AS used
    CROSS JOIN jsonb_to_recordset(normal -> 'tags') AS t (key text, value text)
    WHERE NOT EXISTS (SELECT FROM store.annotations WHERE tags IS NOT NULL)  -- then this way is quicker
    UNION ALL
    SELECT * FROM (SELECT namespace, key, value FROM lineage.job_tags UNION SELECT namespace, key, value FROM lineage.dataset_tags) AS every_tag
    WHERE EXISTS (SELECT FROM store.annotations WHERE tags IS NOT NULL)) AS sent_or_added;
CALL store.describe('tags', 'The distinct tags of `job_tags` and `dataset_tags`.',
    'namespace', 'The namespace of a job or dataset that has the tag.',
    'key', 'The key of the tag.',
    'value', 'Its value.');

CREATE OR REPLACE FUNCTION lineage.list_datasets(namespace text, max_rows integer DEFAULT 100, skip integer DEFAULT 0)
RETURNS SETOF lineage.listed LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT d.namespace, d.name, d.last_seen FROM store.listed_datasets d
    WHERE d.namespace_key = store.namespace_key(list_datasets.namespace)
    ORDER BY left(d.name, 400) COLLATE "C", d.id LIMIT max_rows OFFSET skip;
END $$;
COMMENT ON FUNCTION lineage.list_datasets IS 'The datasets of a namespace, by name: those that events have named, and canonical names that none has, whose `last_seen` is null.';

-- `last_seen` changes with every event, so it has no index. The latest events name the jobs of the first pages; a
-- later page sorts them all. Hidden events only propose jobs, which are then checked.
CREATE OR REPLACE FUNCTION lineage.list_jobs(
    namespace text DEFAULT NULL, max_rows integer DEFAULT 100, skip integer DEFAULT 0, ever_failed boolean DEFAULT false
) RETURNS SETOF lineage.listed LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    limits CONSTANT text[] := store.limits();
    keys CONSTANT bigint[] := store.readable_keys(namespace);
    wanted CONSTANT bigint := skip::bigint + max_rows;
    candidates uuid[];  -- null for all
    looked_at bigint;
BEGIN
    IF ever_failed THEN
        candidates := ARRAY(SELECT job_id FROM store.events WHERE event_type IN ('FAIL', 'ABORT')
                            UNION
                            SELECT job_id FROM store.visible_runs WHERE job_conflict AND store.state(types) IN ('FAIL', 'ABORT'));
    ELSE
        FOREACH looked_at IN ARRAY ARRAY[5 * wanted + 100, 30 * wanted + 1000] LOOP
            EXIT WHEN candidates IS NOT NULL OR (looked_at <= 12000) IS NOT TRUE;
            WITH latest AS MATERIALIZED (SELECT job_id, event_time FROM store.events ORDER BY event_time DESC LIMIT looked_at)
            SELECT array_agg(id) INTO candidates FROM store.jobs j
            WHERE id = ANY (ARRAY(SELECT DISTINCT job_id FROM latest)) AND (keys IS NULL OR j.namespace_key = ANY (keys))
              AND j.last_seen > (SELECT min(event_time) FROM latest) AND NOT EXISTS (SELECT FROM store.hidden_jobs WHERE id = j.id)
            HAVING count(*) >= wanted AND (SELECT count(*) FROM latest) = looked_at;
        END LOOP;
    END IF;
    RETURN QUERY
    SELECT * FROM (SELECT j.namespace, j.name, j.last_seen FROM store.jobs j
                   WHERE (keys IS NULL OR j.namespace_key = ANY (keys)) AND (candidates IS NULL OR j.id = ANY (candidates))
                     AND NOT EXISTS (SELECT FROM store.hidden_jobs WHERE id = j.id)
                   ORDER BY j.last_seen DESC, j.id LIMIT max_rows OFFSET skip) AS page
    WHERE store.may_read(page.namespace, limits);
END $$;
COMMENT ON FUNCTION lineage.list_jobs IS 'The jobs of a namespace, or of all, the latest seen first. With `ever_failed`, only those of which a FAIL or ABORT event is kept.';

-- The job that has this name, and those that have it as their canonical name.
CREATE FUNCTION store.jobs_named(id uuid) RETURNS TABLE (job_id uuid) STABLE
BEGIN ATOMIC
    SELECT jobs_named.id
    UNION ALL
    SELECT n.job_id FROM store.job_nodes n
    WHERE node_id = jobs_named.id AND n.job_id <> node_id AND store.may_read(n.namespace, (SELECT store.limits()));
END;

CREATE OR REPLACE FUNCTION lineage.list_runs(namespaces text[], names text[], max_each integer DEFAULT 10)
RETURNS SETOF lineage.listed_run LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT asked.place::integer, r.id, r.first_event_at
    FROM unnest(namespaces, names) WITH ORDINALITY AS asked (namespace, name, place)
    CROSS JOIN LATERAL (
        SELECT own.* FROM store.jobs_named(store.name_id(asked.namespace, asked.name)) m CROSS JOIN store.latest_runs(m.job_id, max_each) AS own
        ORDER BY first_event_at DESC, id DESC LIMIT max_each) r;
END $$;
COMMENT ON FUNCTION lineage.list_runs IS 'The latest runs of each of several jobs, the latest first. A canonical name stands for all the jobs that have it.';

CREATE OR REPLACE FUNCTION lineage.list_writes(namespace text, name text, max_rows integer DEFAULT 100)
RETURNS SETOF lineage.listed_run LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    SELECT 1, w.run_id, max(w.first_seen)
    FROM store.node_named(namespace, name, limits) node
    CROSS JOIN store.members(node.id) m
    CROSS JOIN LATERAL (
        SELECT run_id, first_seen FROM store.run_datasets
        WHERE dataset_id = m.id AND is_output AND (limits = '{}' OR (SELECT true FROM store.visible_runs r WHERE r.id = run_id))
        ORDER BY first_seen DESC FETCH FIRST (coalesce(max_rows, 2147483647)) ROWS WITH TIES) w
    GROUP BY w.run_id ORDER BY 3 DESC, 2 DESC LIMIT max_rows;
END $$;
COMMENT ON FUNCTION lineage.list_writes IS 'The runs that have a dataset as an output, under any of its names and however they ended, the latest first.';

CREATE OR REPLACE FUNCTION lineage.count_new(kind text, bounds timestamptz[] DEFAULT '{}')
RETURNS TABLE (bounds_passed integer, count bigint) LANGUAGE plpgsql STABLE AS $$
DECLARE
    keys CONSTANT bigint[] := ARRAY(SELECT store.namespace_keys());
BEGIN
    RETURN QUERY
    SELECT width_bucket(first_seen, bounds), count(*)
    FROM (SELECT first_seen FROM store.jobs WHERE kind = 'job' AND namespace_key = ANY (keys)
          UNION ALL
          SELECT first_seen FROM store.datasets WHERE kind = 'dataset' AND namespace_key = ANY (keys) AND first_seen IS NOT NULL) AS each
    GROUP BY 1;
END $$;
COMMENT ON FUNCTION lineage.count_new IS 'How many of a `kind`, job or dataset, were first seen between each of these sorted times and the next. `bounds_passed` is 0 before the first.';

CALL store.expose('lineage.count_new', 'lineage.list_datasets', 'lineage.list_jobs', 'lineage.list_runs', 'lineage.list_writes');
