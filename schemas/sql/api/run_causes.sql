-- Whose failure a run's is: that of which of its jobs, and of which other runs.

CREATE OR REPLACE FUNCTION lineage.run_parts(run_ids uuid[])
RETURNS TABLE (run_id uuid, job_namespace text, job_name text, outcome text, started_at timestamptz, ended_at timestamptz,
               last_event_at timestamptz, error_message text, has_datasets boolean, canonical_namespace text, canonical_name text)
LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    SELECT p.id, j.namespace, j.name, p.outcome, p.first_seen, p.ended_at, p.last_seen,
           CASE WHEN limits = '{}' AND p.outcome IN ('FAIL', 'ABORT') THEN store.error_message(p.id, p.job_id) END,
           EXISTS (SELECT FROM store.job_version_runs v WHERE (v.run_id, v.job_id) = (p.id, p.job_id)), c.namespace, c.name
    FROM store.run_parts p JOIN store.jobs j ON j.id = p.job_id CROSS JOIN store.job_name(p.job_id, limits) c
    WHERE p.id = ANY (run_ids) AND (limits = '{}' OR store.may_see_run(p.id, limits));
END $$;
COMMENT ON FUNCTION lineage.run_parts IS 'Of those runs that several jobs share, as Dagster''s assets do, each job''s part: what the events that name that job say.';

CREATE OR REPLACE FUNCTION lineage.run_causes(run_id uuid)
RETURNS TABLE (failed_run_id uuid, job_namespace text, job_name text, failed_at timestamptz) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    run CONSTANT uuid := run_causes.run_id;
    limits CONSTANT text[] := store.limits();
    root CONSTANT uuid := coalesce((SELECT root_id FROM store.failed_runs WHERE run_id = run LIMIT 1),
                                   (SELECT root_id FROM store.failed_descendants WHERE run_id = run));
BEGIN
    IF root IS NULL OR NOT store.may_see_run(run, limits) THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH RECURSIVE failed AS MATERIALIZED (
        SELECT * FROM store.failed_runs WHERE root_id = root AND run_id <> run
    ), below AS MATERIALIZED (
        SELECT * FROM failed WHERE was_cause AND run_id IN (SELECT id FROM store.family(run))
    ), missed AS MATERIALIZED (
        SELECT f.run_id, f.job_id, f.was_cause, m.node_id FROM failed f JOIN store.missed_writes m USING (run_id, job_id)
        WHERE (f.was_cause OR f.outcome = 'ABORT') AND f.retried_by IS NULL
    ), waited_for (node) AS (  -- what a skipped run reads, and what those read that were skipped before it
        SELECT node_id FROM store.run_nodes
        WHERE run_id = run AND NOT is_output AND EXISTS (SELECT FROM store.failed_runs WHERE run_id = run AND outcome = 'ABORT' AND NOT was_cause)
        UNION
        SELECT read.node_id FROM waited_for JOIN missed ON missed.node_id = node AND NOT missed.was_cause
        JOIN store.run_nodes read ON read.run_id = missed.run_id AND NOT read.is_output
    )
    SELECT f.run_id, j.namespace, j.name, f.failed_at FROM failed f JOIN store.jobs j ON j.id = f.job_id
    WHERE f.was_cause AND (limits = '{}' OR store.may_see_run(f.run_id, limits))
      AND (f.run_id IN (SELECT run_id FROM below) AND (f.is_cause OR NOT EXISTS (SELECT FROM below WHERE is_cause))
           OR (f.run_id, f.job_id) IN (SELECT run_id, job_id FROM missed WHERE node_id IN (TABLE waited_for)))
    ORDER BY f.failed_at, f.run_id, f.job_id;
END $$;
COMMENT ON FUNCTION lineage.run_causes IS 'The failures that explain a run''s, the earliest first: those below it, and for a run that was skipped with ABORT, those in its tree that left its inputs unwritten or failed their tests.';

CREATE OR REPLACE FUNCTION lineage.list_failed_runs(namespace text, name text, max_runs integer DEFAULT 20)
RETURNS SETOF lineage.listed_run LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    jobs CONSTANT uuid[] := ARRAY(SELECT job_id FROM store.jobs_named(store.name_id(namespace, name)));
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    SELECT 1, id, min(first_seen) FROM (
        SELECT r.id, r.first_seen FROM store.judged_runs r
        WHERE r.job_id = ANY (jobs) AND (r.outcome IN ('FAIL', 'ABORT') OR r.id IN (SELECT run_id FROM store.failed_descendants))
          AND NOT EXISTS (SELECT FROM store.run_parts p WHERE (p.id, p.job_id) = (r.id, r.job_id))
        UNION ALL
        SELECT id, first_seen FROM store.run_parts WHERE job_id = ANY (jobs) AND outcome IN ('FAIL', 'ABORT')) AS failed
    WHERE limits = '{}' OR store.may_see_run(id, limits)
    GROUP BY id ORDER BY 3 DESC, 2 DESC LIMIT max_runs;
END $$;
COMMENT ON FUNCTION lineage.list_failed_runs IS 'Those of a job''s `list_runs` that ended in FAIL or ABORT, or have `failed_descendants`, the latest first.';

CALL store.expose('lineage.run_parts', 'lineage.run_causes', 'lineage.list_failed_runs');
