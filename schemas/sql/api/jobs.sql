-- Jobs by how their latest run stands, and the jobs under a job.

-- Nothing stores how a job's latest run stands, since that would cost a write for each run. So it is looked up: for every
-- job if COMPLETE is asked for, and otherwise only for those that have any run which failed, was tried again or has not ended.
CREATE OR REPLACE FUNCTION lineage.jobs_by_outcome(outcomes text[], only_namespace text DEFAULT NULL)
RETURNS SETOF lineage.listed LANGUAGE plpgsql STABLE AS $$
DECLARE
    limits CONSTANT text[] := store.limits();
    narrows CONSTANT boolean := 'COMPLETE' <> ALL (outcomes);
BEGIN
    RETURN QUERY
    WITH shared AS (SELECT node_id AS id FROM store.job_nodes UNION SELECT job_id FROM store.run_parts), candidates AS (
        SELECT * FROM store.jobs WHERE NOT narrows
        UNION ALL
        SELECT * FROM store.jobs WHERE narrows AND id = ANY (ARRAY(
            TABLE shared
            UNION SELECT job_id FROM store.failed_runs WHERE outcome = ANY (outcomes)
            UNION SELECT job_id FROM store.runs WHERE id = ANY (ARRAY(SELECT run_id FROM store.run_attempts))
            UNION SELECT job_id FROM store.runs WHERE ended_at IS NULL AND NOT outcomes <@ '{FAIL, ABORT}'))
    )
    SELECT j.namespace, j.name, j.last_seen FROM candidates j
    WHERE (only_namespace IS NULL OR j.namespace = only_namespace) AND NOT EXISTS (SELECT FROM store.hidden_jobs WHERE id = j.id)
      AND CASE WHEN CASE WHEN j.id IN (TABLE shared)
                         THEN (SELECT coalesce((SELECT outcome FROM store.run_parts WHERE (id, job_id) = (r.run_id, j.id)), r.outcome)
                               FROM lineage.runs r
                               WHERE run_id = (SELECT run_id FROM lineage.list_runs(ARRAY[j.namespace], ARRAY[j.name], 1)))
                         ELSE (SELECT coalesce((SELECT outcome FROM store.run_attempts WHERE run_id = r.id), store.state(r.types))
                               FROM store.runs r WHERE r.job_id = j.id AND (NOT r.job_conflict OR store.may_see_run(r.id, limits))
                               ORDER BY r.first_event_at DESC, r.id DESC LIMIT 1) END = ANY (outcomes)
               THEN store.may_read(j.namespace, limits) END
    ORDER BY j.last_seen DESC, j.id;
END $$;
COMMENT ON FUNCTION lineage.jobs_by_outcome IS 'The jobs whose latest run has one of these values of `runs.outcome`, the latest seen first.';

-- A child may know its parent job by another name than the parent's own, so runs are followed too.
CREATE FUNCTION store.job_family(top uuid) RETURNS TABLE (id uuid) STABLE
BEGIN ATOMIC
    WITH RECURSIVE own AS (
        SELECT job_id FROM store.jobs_named(top)
    ), runs (id, job_id) AS (
        SELECT seed.id, own.job_id FROM own CROSS JOIN LATERAL (
            SELECT id FROM store.latest_runs(own.job_id, 1)
            UNION
            (SELECT id FROM store.visible_runs r WHERE r.job_id = own.job_id AND store.state(types) = 'COMPLETE'
             ORDER BY first_event_at DESC, id DESC LIMIT 1)) AS seed
        UNION
        SELECT child.id, child.job_id FROM runs JOIN store.visible_runs child ON child.parent_run_id = runs.id AND child.visible_parent_id IS NOT NULL
    ), children AS MATERIALIZED (
        SELECT namespace, name, parent_namespace, parent_name FROM lineage.jobs WHERE parent_name IS NOT NULL
    ), family (namespace, name) AS (
        SELECT namespace, name FROM store.visible_jobs WHERE id IN (TABLE own UNION SELECT job_id FROM runs)
        UNION
        SELECT c.namespace, c.name FROM family f JOIN children c ON (c.parent_namespace, c.parent_name) = (f.namespace, f.name)
    )
    SELECT store.name_id(namespace, name) FROM family;
END;

CREATE OR REPLACE FUNCTION lineage.job_work(namespace text, name text)
RETURNS TABLE (kind text, namespace text, name text, last_seen timestamptz) STABLE
BEGIN ATOMIC
    WITH family AS MATERIALIZED (SELECT id FROM store.job_family(store.name_id(job_work.namespace, job_work.name))
                                 WHERE NOT store.is_hidden(id, true))
    SELECT 'job', n.namespace, n.name, max(j.last_seen)
    FROM store.jobs j, store.job_name(j.id, (SELECT store.limits())) n WHERE j.id = ANY (ARRAY(TABLE family)) GROUP BY 2, 3
    UNION ALL
    SELECT CASE WHEN is_output THEN 'output' ELSE 'input' END, n.namespace, n.name, used.last_seen
    FROM (SELECT d.is_output, d.node_id, max(v.last_seen) AS last_seen
          FROM store.job_versions v JOIN store.job_version_datasets d ON d.version_id = v.id
          WHERE v.job_id = ANY (ARRAY(TABLE family)) AND NOT EXISTS (SELECT FROM store.temporary_nodes t WHERE t.node_id = d.node_id)
            AND NOT EXISTS (SELECT FROM store.hidden_nodes WHERE id = d.node_id)
          GROUP BY 1, 2) AS used
    CROSS JOIN store.node_name(used.node_id, store.limits()) n;
END;
COMMENT ON FUNCTION lineage.job_work IS 'A `job` and each one under it, and every `input` and `output` that they have had, by canonical names and without temporary datasets. A job is under its `parent_name` in `jobs`, and under any job below whose latest run, or last completed one, it ran.';

CREATE OR REPLACE FUNCTION lineage.job_incidents(namespace text, name text) RETURNS TABLE (incident_id uuid) STABLE
BEGIN ATOMIC
    SELECT i.id FROM store.limits() AS limits CROSS JOIN store.incidents i
    WHERE i.closed_at IS NULL
      AND coalesce(i.job_id, (SELECT job_id FROM store.visible_runs WHERE id = i.run_id))
          = ANY (ARRAY(SELECT id FROM store.job_family(store.name_id(job_incidents.namespace, job_incidents.name))))
      AND EXISTS (SELECT FROM store.incident_name(i, limits));
END;
COMMENT ON FUNCTION lineage.job_incidents IS 'The open incidents about a job or one under it, as in `job_work`, and those about a dataset whose `run_id` is of such a job.';
CALL store.expose('lineage.job_incidents');

-- No edge tells whether a job still reads what it only reads, or means to write what it never has. Those count from the
-- last run that completed, or for a mapped task from that run's parent.
CREATE FUNCTION store.job_uses(top uuid) RETURNS TABLE (is_output boolean, node uuid) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    own CONSTANT uuid[] := ARRAY(SELECT job_id FROM store.jobs_named(top));
    family CONSTANT uuid[] := ARRAY(SELECT id FROM store.job_family(top));
    lately CONSTANT timestamptz := coalesce((
        SELECT max(began.at) FROM unnest(own) AS job CROSS JOIN LATERAL (
            SELECT least(r.first_seen, (SELECT first_event_at FROM store.runs WHERE id = r.parent_id AND r.map_index >= 0))
            FROM store.judged_runs r WHERE r.job_id = job AND r.outcome = 'COMPLETE'
              AND NOT EXISTS (SELECT FROM store.failed_descendants WHERE run_id = r.id)
            ORDER BY r.first_seen DESC LIMIT 1) AS began (at)), '-infinity');
BEGIN
    RETURN QUERY
    WITH versions AS MATERIALIZED (
        SELECT id, job_id, has_outputs, coalesce(completed_at, declared_at) IS NOT NULL AS has_held,
               last_seen >= lately AND last_seen = max(last_seen) OVER job AND count(coalesce(completed_at, declared_at)) OVER job = 0 AS is_untried,
               completed_at >= lately OR declared_at = max(declared_at) OVER job AS is_recent
        FROM store.job_versions WHERE job_id = ANY (family) WINDOW job AS (PARTITION BY job_node)
    ), outputs AS MATERIALIZED (
        SELECT o.*, v.is_untried OR o.is_current OR o.source_set IS NULL AND v.has_held AND o.is_write AND NOT o.is_stream AS holds
        FROM versions v JOIN store.outputs o ON o.version_id = v.id WHERE NOT o.is_drop
    ), used (is_output, node) AS (
        SELECT true, node_id FROM outputs WHERE holds AND (NOT is_test OR job_id = ANY (own))
        UNION
        SELECT true, o.node_id FROM outputs o WHERE o.is_stream AND o.source_set IS NULL
          AND o.last_seen = (SELECT max(last_seen) FROM outputs other WHERE other.job_node = o.job_node)
        UNION
        SELECT false, source_node FROM store.output_sources WHERE set_id IN (SELECT source_set FROM outputs WHERE holds)
        UNION
        SELECT false, d.node_id FROM versions v JOIN store.job_version_datasets d ON d.version_id = v.id AND NOT d.is_output
        WHERE NOT v.has_outputs AND (v.is_recent OR v.is_untried)
    )
    SELECT * FROM used
    WHERE NOT EXISTS (SELECT FROM store.temporary_nodes WHERE node_id = node) AND NOT store.is_hidden(node, false)
      AND NOT (node IN (SELECT node_id FROM outputs) AND EXISTS (SELECT FROM store.node_states WHERE node_id = node AND dropped_at IS NOT NULL));
END $$;

CREATE OR REPLACE FUNCTION lineage.job_datasets(namespace text, name text) RETURNS TABLE (direction text, namespace text, name text) STABLE
BEGIN ATOMIC
    SELECT CASE WHEN is_output THEN 'output' ELSE 'input' END, n.namespace, n.name
    FROM store.job_uses(store.name_id(job_datasets.namespace, job_datasets.name)) CROSS JOIN store.node_name(node, store.limits()) n
    ORDER BY is_output, n.namespace COLLATE "C", n.name COLLATE "C";
END;
COMMENT ON FUNCTION lineage.job_datasets IS 'Each `input` and `output` that a job, and those under it, have today, once, by canonical names: the ends of their current edges, what they write from no source, what they have only read since its last good run began, and what one that has never succeeded last named. Temporary datasets, outputs that have been dropped and those of tests under it are left out.';

CALL store.expose('lineage.jobs_by_outcome', 'lineage.job_work', 'lineage.job_datasets');
