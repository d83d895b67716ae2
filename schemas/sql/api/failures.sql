-- What failed, and the datasets that this has left out of date. The rules are in `ingester.rules.failures`.

-- A run with no message takes the gist of the latest run of the same work that has one.
CREATE OR REPLACE FUNCTION lineage.failures(since timestamptz, max_failures integer DEFAULT NULL)
RETURNS TABLE (run_id uuid, job_namespace text, job_name text, outcome text, failed_at timestamptz, message text,
               failed_tests text[], root_run_id uuid, root_namespace text, root_name text, times bigint,
               first_failed_at timestamptz, succeeded_at timestamptz) LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    WITH alike AS (
        SELECT work_id, gist_id, count(*) AS times, min(failed_at) AS first_at, max(failed_at) AS last_at, bool_or(stands) AS stands,
               coalesce(max(failed_at) FILTER (WHERE stands), max(failed_at)) AS shown_at,
               (array_agg(run_id ORDER BY stands DESC, failed_at DESC, run_id DESC, job_id))[1] AS run_id,
               (array_agg(job_id ORDER BY stands DESC, failed_at DESC, run_id DESC, job_id))[1] AS job_id
        FROM store.failed_runs, LATERAL (SELECT succeeded_at IS NULL) AS s (stands)
        WHERE is_cause AND failed_at >= since AND (limits = '{}' OR store.may_see_run(run_id, limits))
          AND NOT EXISTS (SELECT FROM store.hidden_jobs WHERE id = job_id)
        GROUP BY work_id, gist_id
    ), causes AS (
        SELECT sum(times)::bigint AS times, min(first_at) AS first_at, coalesce(max(shown_at) FILTER (WHERE stands), max(shown_at)),
               (array_agg(run_id ORDER BY stands DESC, shown_at DESC, run_id DESC, job_id))[1] AS run_id,
               (array_agg(job_id ORDER BY stands DESC, shown_at DESC, run_id DESC, job_id))[1] AS job_id,
               max(ARRAY[run_id, job_id]) FILTER (WHERE gist_id IS NOT NULL) AS told_by
        FROM (SELECT *, first_value(gist_id) OVER (PARTITION BY work_id ORDER BY gist_id IS NULL, last_at DESC, run_id) AS usual
              FROM alike) AS each
        GROUP BY work_id, coalesce(gist_id, usual) ORDER BY 3 DESC, 4 DESC, 5 LIMIT max_failures
    )
    SELECT f.run_id, j.namespace, j.name, f.outcome, f.failed_at,
           CASE WHEN limits = '{}' THEN store.error_message(c.told_by[1], c.told_by[2]) END,
           CASE WHEN limits = '{}' OR f.failed_tests = '{}' THEN f.failed_tests ELSE ARRAY(
               SELECT DISTINCT coalesce(t.result ->> 'name', t.result ->> 'assertion') FROM store.visible_test_results t
               WHERE t.result @> '{"success": false}' AND t.run_id = f.run_id) END,
           CASE WHEN root.is_shown THEN f.root_id ELSE f.run_id END, CASE WHEN root.is_shown THEN f.root_namespace ELSE j.namespace END,
           CASE WHEN root.is_shown THEN f.root_name ELSE j.name END, c.times, c.first_at, f.succeeded_at
    FROM causes c JOIN store.failed_runs f USING (run_id, job_id) JOIN store.jobs j ON j.id = f.job_id
    CROSS JOIN LATERAL (SELECT limits = '{}' OR store.may_see_run(f.root_id, limits) OR (
        store.may_read(f.root_namespace, limits) AND NOT EXISTS (SELECT FROM store.runs WHERE id = f.root_id))) AS root (is_shown)
    ORDER BY f.failed_at DESC, f.run_id DESC, f.job_id;
END $$;
COMMENT ON FUNCTION lineage.failures IS 'What has failed since a time and did not succeed on a retry, the latest first: one row for each cause, with its latest run that stands, or else its latest, and that run''s DAG or application (`root_`). A run that failed because one below it did is left out, and so are one that was skipped and a stream that was stopped. A failed test counts even if its run ended well, unless it only warns. `times` counts the runs with this cause, and `succeeded_at` is when the same work next ended well, if it has.';

-- Its own, under any of its names; else those of the job that last wrote it, or of the nearest run above that has any.
CREATE FUNCTION store.owners(node uuid, written_by uuid, limits text[]) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    owner_ids uuid[] := ARRAY(SELECT id FROM store.members(node) JOIN store.datasets d USING (id) WHERE store.may_read(d.namespace, limits));
    asked uuid[] := '{}';
    names text[];
BEGIN
    LOOP
        names := ARRAY(SELECT DISTINCT owner ->> 'name' FROM store.facets, jsonb_array_elements(normal -> 'owners') AS owner
                       WHERE owner_id = ANY (owner_ids) AND of_job = (asked <> '{}') AND name = 'ownership'
                       UNION
                       SELECT unnest(a.owners) FROM store.annotated a
                       WHERE id = ANY (CASE WHEN asked = '{}' THEN ARRAY[node] ELSE owner_ids END) AND of_job = (asked <> '{}') ORDER BY 1);
        EXIT WHEN names <> '{}' OR written_by IS NULL OR written_by = ANY (asked);
        asked := asked || written_by;
        SELECT ARRAY[j.id], r.parent_run_id INTO owner_ids, written_by
        FROM store.runs r JOIN store.jobs j ON j.id = r.job_id WHERE r.id = written_by AND store.may_read(j.namespace, limits);
    END LOOP;
    RETURN names;
END $$;

-- What a failed run should have written, and nothing has since. A null job stands for all that share the run.
CREATE FUNCTION store.missed_nodes(run uuid, o store.walk_options, job uuid DEFAULT NULL) RETURNS TABLE (node uuid) STABLE
BEGIN ATOMIC
    SELECT DISTINCT m.node_id FROM store.missed_writes m LEFT JOIN store.node_states s USING (node_id)
    WHERE m.run_id = run AND m.job_id = coalesce(job, m.job_id)
      AND NOT m.is_tested AND (s.written_at >= m.since) IS NOT TRUE AND store.may_reach(m.node_id, o)
      AND ((SELECT is_cause FROM store.failed_runs f WHERE (f.run_id, f.job_id) = (m.run_id, m.job_id))
           OR (SELECT until = 'infinity' FROM store.stale_nodes n WHERE n.node_id = m.node_id));
END;

-- What has yet to catch up with a dataset that was written since the run missed it, or that failed its test.
CREATE FUNCTION store.lagging_nodes(run uuid, o store.walk_options, job uuid DEFAULT NULL) RETURNS TABLE (node uuid, depth integer) STABLE
BEGIN ATOMIC
    SELECT left_over.node_id, left_over.depth FROM store.missed_writes m
    JOIN store.stale_roots root USING (node_id, is_tested, run_id, job_id)
    JOIN store.stale_nodes left_over ON (left_over.root_id, left_over.is_tested) = (root.node_id, root.is_tested)
    WHERE m.run_id = run AND m.job_id = coalesce(job, m.job_id)
      AND root.until < 'infinity' AND left_over.until = 'infinity' AND store.may_reach(root.node_id, o);
END;

CREATE FUNCTION store.stale_after(run_id uuid, job uuid, max_datasets integer)
RETURNS TABLE (namespace text, name text, depth integer, last_written_at timestamptz, owners text[]) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    o CONSTANT store.walk_options := store.walk_options(false, NULL, false, true, NULL, false);
    missed CONSTANT uuid[] := ARRAY(SELECT node FROM store.missed_nodes(stale_after.run_id, o, job));
BEGIN
    IF NOT store.may_see_run(run_id, o.limits) THEN
        RETURN;
    END IF;
    RETURN QUERY
    SELECT stale.namespace, stale.name, stale.depth, s.written_at, store.owners(stale.node, s.written_by, o.limits)
    FROM (SELECT r.node, r.depth, d.namespace, d.name
          FROM (SELECT node, min(depth) AS depth FROM (
                    SELECT node, 0 AS depth FROM unnest(missed) AS node
                    UNION ALL
                    SELECT node, depth FROM store.reached(missed, NULL, max_datasets, o) WHERE missed <> '{}'
                    UNION ALL
                    SELECT node, depth FROM store.lagging_nodes(stale_after.run_id, o, job)) AS each
                WHERE NOT EXISTS (SELECT FROM store.temporary_nodes WHERE node_id = node)
                  AND NOT EXISTS (SELECT FROM store.hidden_nodes WHERE id = node) GROUP BY node) r
          CROSS JOIN store.node_name(r.node, o.limits) d
          ORDER BY r.depth, d.namespace COLLATE "C", d.name COLLATE "C" LIMIT max_datasets) AS stale
    LEFT JOIN store.node_states s ON s.node_id = stale.node
    ORDER BY stale.depth, stale.namespace COLLATE "C", stale.name COLLATE "C";
END $$;

CREATE OR REPLACE FUNCTION lineage.stale_after(run_id uuid, max_datasets integer DEFAULT NULL)
RETURNS TABLE (namespace text, name text, depth integer, last_written_at timestamptz, owners text[]) STABLE
BEGIN ATOMIC
    SELECT * FROM store.stale_after(run_id, NULL, max_datasets);
END;
COMMENT ON FUNCTION lineage.stale_after IS 'What a failed run should have written and nothing has since (`depth` 0), and all that currently lies downstream, nearest first. Once that is written, what has not been written from fresh sources since. A run that named no output is taken to have those of its job''s last success and of the failed runs above it; a failed test, those of the runs that were skipped for it, and it leaves stale what is downstream of the tested dataset and older. A run that is no cause in `failures`, such as a DAG whose task failed, has only those that some cause has left stale. `owners` are the dataset''s, else those of the job that last wrote it, or of its parents.';

CREATE OR REPLACE FUNCTION lineage.stale_after_part(run_id uuid, job_namespace text, job_name text, max_datasets integer DEFAULT NULL)
RETURNS TABLE (namespace text, name text, depth integer, last_written_at timestamptz, owners text[]) STABLE
BEGIN ATOMIC
    SELECT * FROM store.stale_after(run_id, store.name_id(job_namespace, job_name), max_datasets)
    WHERE store.may_read(job_namespace, store.limits()) AND job_name IS NOT NULL;
END;
COMMENT ON FUNCTION lineage.stale_after_part IS '`stale_after`, for one of the jobs that share a run.';

-- Each node that is stale today, with the latest failure that makes it so.
CREATE VIEW store.stale_causes AS
SELECT s.node_id, s.depth = 0 AND f.failed_tests = '{}' AS was_missed, f.run_id, f.failed_at
FROM store.stale_nodes s JOIN store.stale_roots root ON (root.node_id, root.is_tested) = (s.root_id, s.is_tested)
JOIN store.failed_runs f ON (f.run_id, f.job_id) = (root.run_id, root.job_id)
WHERE s.until = 'infinity' AND NOT EXISTS (SELECT FROM store.temporary_nodes WHERE node_id = s.node_id);

CREATE OR REPLACE FUNCTION lineage.stale_datasets(since timestamptz)
RETURNS TABLE (namespace text, name text, depth integer, last_written_at timestamptz, owners text[], failed_run_id uuid)
STABLE
BEGIN ATOMIC
    WITH traced AS (
        SELECT s.namespace, s.name, min(s.depth) AS depth, s.last_written_at, s.owners, f.run_id, f.last_at
        FROM (SELECT *, max(failed_at) OVER (PARTITION BY run_id) AS last_at FROM lineage.failures(since)) f
        CROSS JOIN store.stale_after(f.run_id, store.name_id(f.job_namespace, f.job_name), NULL) s
        GROUP BY f.last_at, f.run_id, s.namespace, s.name, s.last_written_at, s.owners)
    SELECT namespace, name, depth, last_written_at, owners, run_id FROM (
        TABLE traced
        UNION ALL  -- or a hidden failure would pass for an all-clear. To compare it with `since` would tell its time
        SELECT d.namespace, d.name, NULL, state.written_at, store.owners(s.node_id, state.written_by, limits), shown.*
        FROM store.limits() AS limits CROSS JOIN store.stale_causes s CROSS JOIN store.node_name(s.node_id, limits) d
        LEFT JOIN store.node_states state ON state.node_id = s.node_id
        LEFT JOIN LATERAL (SELECT s.run_id, s.failed_at WHERE store.may_see_run(s.run_id, limits)) AS shown ON true
        WHERE NOT store.is_unlimited() AND (shown.failed_at < since) IS NOT TRUE
          AND NOT EXISTS (SELECT FROM store.hidden_nodes WHERE id = s.node_id)
          AND NOT EXISTS (SELECT FROM traced WHERE (namespace, name) = (d.namespace, d.name))) AS stale
    ORDER BY last_at DESC NULLS LAST, run_id DESC, depth, namespace COLLATE "C", name COLLATE "C";
END;
COMMENT ON FUNCTION lineage.stale_datasets IS '`stale_after`, for each row of `failures`. A reader with limits also gets the visible datasets that something hidden has left stale, with a null `depth`. If that is the run, its id is null, and `since` does not apply.';

CREATE OR REPLACE FUNCTION lineage.staleness(namespaces text[], names text[])
RETURNS TABLE (place integer, was_missed boolean, failed_run_id uuid, failed_at timestamptz) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    WITH node AS MATERIALIZED (  -- or each name might be looked up again for each failure
        SELECT asked.place, named.id FROM unnest(namespaces, names) WITH ORDINALITY AS asked (namespace, name, place)
        CROSS JOIN store.node_named(asked.namespace, asked.name, limits) AS named
    )
    SELECT node.place::integer, s.was_missed, shown.* FROM node JOIN store.stale_causes s ON s.node_id = node.id
    LEFT JOIN LATERAL (SELECT s.run_id, s.failed_at WHERE limits = '{}' OR store.may_see_run(s.run_id, limits)) AS shown ON true
    WHERE EXISTS (SELECT FROM store.stale_nodes);
END $$;
COMMENT ON FUNCTION lineage.staleness IS 'Those of several datasets that a failure has left stale, however long ago. `place` is the name''s position, from 1. `was_missed` says that the failed run should itself have written it. The run is the latest to miss the nearest such dataset upstream, or to fail its tests, and is null if the reader may not see it.';

CALL store.expose('lineage.failures', 'lineage.stale_after', 'lineage.stale_after_part', 'lineage.stale_datasets', 'lineage.staleness');
