-- Looks up a page's worth of names or runs in one call.

CREATE OR REPLACE FUNCTION lineage.resolve_datasets(namespaces text[], names text[], max_each integer DEFAULT 10)
RETURNS SETOF lineage.resolved STABLE
BEGIN ATOMIC
    SELECT unnest(asked.places), c.namespace, c.name, sent.*
    FROM (SELECT node.id, array_agg(place::integer) AS places  -- once, however many of its partitions are asked for
          FROM unnest(namespaces, names) WITH ORDINALITY AS each (namespace, name, place)
          CROSS JOIN store.node_named(each.namespace, each.name) node GROUP BY node.id) AS asked
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.datasets WHERE id = asked.id OFFSET 0) c
    CROSS JOIN LATERAL (
        SELECT min(d.first_seen) OVER (), max(d.last_seen) OVER (), d.namespace, d.name,
               row_number() OVER (ORDER BY d.last_seen DESC NULLS LAST, d.id)::integer AS recency
        FROM store.members(asked.id) m
        CROSS JOIN LATERAL (SELECT id, namespace, name, first_seen, last_seen FROM store.datasets WHERE id = m.id OFFSET 0) d
        ORDER BY recency LIMIT max_each) AS sent;
END;
COMMENT ON FUNCTION lineage.resolve_datasets IS 'For each of several names, in any spelling, its dataset and the `max_each` names under which that was last seen. Use those in the views, which keep names as sent.';

CREATE OR REPLACE FUNCTION lineage.resolve_jobs(namespaces text[], names text[], max_each integer DEFAULT 1)
RETURNS SETOF lineage.resolved STABLE
BEGIN ATOMIC
    SELECT asked.place, coalesce(n.namespace, sent.namespace), coalesce(n.name, sent.name),
           sent.first_seen, sent.last_seen, sent.namespace, sent.name, sent.recency
    FROM (SELECT place, store.name_id(namespace, name) AS id
          FROM unnest(namespaces, names) WITH ORDINALITY AS each (namespace, name, place) OFFSET 0) AS asked
    CROSS JOIN LATERAL (
        SELECT j.id, min(j.first_seen) OVER () AS first_seen, max(j.last_seen) OVER () AS last_seen, j.namespace, j.name,
               row_number() OVER (ORDER BY j.last_seen DESC, j.id)::integer AS recency
        FROM store.jobs_named(asked.id) m
        CROSS JOIN LATERAL (SELECT id, namespace, name, first_seen, last_seen FROM store.jobs WHERE id = m.job_id OFFSET 0) j
        ORDER BY recency LIMIT max_each) AS sent
    LEFT JOIN store.job_nodes n ON n.job_id = sent.id;
END;
COMMENT ON FUNCTION lineage.resolve_jobs IS 'As `resolve_datasets`, for jobs. A canonical name stands for all the jobs that have it; any other, for its own job.';

CREATE OR REPLACE FUNCTION lineage.run_uses(run_ids uuid[]) RETURNS SETOF lineage.run_use STABLE
BEGIN ATOMIC
    SELECT u.run_id, CASE WHEN u.is_output THEN 'output' ELSE 'input' END, d.namespace, d.name, c.namespace, c.name,
           CASE WHEN u.is_output THEN u.run_id ELSE (
               SELECT writer FROM jsonb_array_elements_text(read.writers -> u.node::text) AS writer
               ORDER BY writer DESC LIMIT 1)::uuid END, read.version_id
    FROM (SELECT DISTINCT unnest(run_ids)) AS asked (id)
    CROSS JOIN LATERAL (
        SELECT jsonb_object_agg(node, writers) AS writers,
               (SELECT version_id FROM store.listed_versions WHERE id = (
                    SELECT version_id FROM store.job_version_runs
                    WHERE run_id = asked.id AND job_id = (SELECT job_id FROM store.runs WHERE id = asked.id))) AS version_id
        FROM (SELECT node, jsonb_agg(writer) AS writers FROM store.writers(ARRAY[asked.id]) GROUP BY node) AS each) AS read
    CROSS JOIN LATERAL (
        SELECT DISTINCT run_id, is_output, dataset_id,
               coalesce((SELECT node_id FROM store.nodes n WHERE n.dataset_id = own.dataset_id), own.dataset_id) AS node
        FROM store.run_datasets own WHERE run_id = asked.id) u
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.datasets WHERE id = u.dataset_id OFFSET 0) d
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.datasets WHERE id = u.node OFFSET 0) c;
END;
COMMENT ON FUNCTION lineage.run_uses IS 'The inputs and outputs of several runs, and for each input the run that wrote what was read.';

CALL store.expose('lineage.resolve_datasets', 'lineage.resolve_jobs', 'lineage.run_uses');

-- Bounded as `search` is: names that end in the pattern, shortest first, and then other matches by id.
CREATE OR REPLACE FUNCTION lineage.find_names(
    pattern text, max_each integer DEFAULT 100, only_kind text DEFAULT NULL, only_namespace text DEFAULT NULL
) RETURNS SETOF lineage.found LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan
SET random_page_cost = 1.1 SET enable_bitmapscan = on
AS $$
DECLARE
    part CONSTANT text := '%' || replace(pattern, E'\\', E'\\\\') || '%';
    key CONSTANT bigint := store.namespace_key(only_namespace);
BEGIN
    IF pattern !~ '[[:alnum:]]{3}' THEN  -- it may have no trigram
        PERFORM set_config('enable_bitmapscan', 'off', true);
    END IF;
    RETURN QUERY
    WITH jobs AS NOT MATERIALIZED (
        SELECT id, namespace, name, last_seen FROM store.jobs
        WHERE coalesce(only_kind, 'job') = 'job' AND name ILIKE part
          AND (key IS NULL OR store.namespace_key(namespace) = key)
    ), datasets AS NOT MATERIALIZED (
        SELECT id, namespace, name FROM store.listed_datasets
        WHERE coalesce(only_kind, 'dataset') = 'dataset' AND name ILIKE part
          AND (key IS NULL OR store.namespace_key(namespace) = key)
    )
    SELECT 'job', namespace, name, last_seen, 1
    FROM ((SELECT * FROM jobs WHERE store.ending(name) = store.ending(pattern) ORDER BY length(name), id LIMIT max_each)
          UNION
          (SELECT * FROM jobs ORDER BY id LIMIT max_each)) AS hit
    UNION ALL
    SELECT 'dataset', hit.namespace, hit.name,
           (SELECT max((SELECT last_seen FROM store.datasets WHERE id = m.id)) FROM store.members(hit.node) m),
           hit.matches::integer
    FROM (SELECT DISTINCT ON (node) *, count(*) OVER (PARTITION BY node) AS matches
          FROM (SELECT *, coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = each.id), id) AS node
                FROM ((SELECT * FROM datasets WHERE store.ending(name) = store.ending(pattern)
                       ORDER BY length(name), id LIMIT max_each)
                      UNION
                      (SELECT * FROM datasets ORDER BY id LIMIT max_each)) AS each) AS named
          ORDER BY node, id <> node, length(name), id) AS hit;
END $$;
COMMENT ON FUNCTION lineage.find_names IS 'Jobs and datasets whose names hold a pattern, in any letter case, where `%` is any text and `_` any character. A dataset comes once, under its canonical name if that matches. Of more than `max_each` names of a kind, it gives a fixed sample, in no order.';
