-- The latest run of each job that has run under one of the runs $3, or has this job as its parent. Of a mapped task's
-- instances, one that failed. Failures come first.
WITH candidates (id, namespace, name) AS MATERIALIZED (
    SELECT child.* FROM unnest($3::uuid[]) AS parent (id) CROSS JOIN LATERAL (
        SELECT run_id, job_namespace, job_name FROM lineage.runs WHERE parent_run_id = parent.id AND run_id <> parent.id OFFSET 0) AS child
    WHERE NOT EXISTS (  -- those of a shared run are under the pipeline, not under each of its assets
        SELECT FROM lineage.run_parts(ARRAY[parent.id])
        WHERE has_datasets AND ($1::text, $2::text) IN ((job_namespace, job_name), (canonical_namespace, canonical_name)))
    UNION
    SELECT run.run_id, j.namespace, j.name FROM lineage.jobs j, lineage.list_runs(ARRAY[j.namespace], ARRAY[j.name], 1) AS run
    WHERE (j.parent_namespace, j.parent_name) IN (SELECT namespace, name FROM lineage.resolve_jobs(ARRAY[$1::text], ARRAY[$2::text], NULL))
), judged AS (
    SELECT c.*, r.parent_run_id, r.first_event_at, coalesce(p.outcome, r.outcome) AS outcome, r.retried_by_run_id IS NOT NULL AS is_retried,
           coalesce(p.outcome, r.outcome) IN ('FAIL', 'ABORT') OR (r.failed_descendants > 0 AND p.has_datasets IS NOT TRUE) AS has_failed,
           max(r.first_event_at) FILTER (WHERE r.job_type = 'TASK') OVER (PARTITION BY c.namespace, c.name, r.parent_run_id) AS cohort_at
    FROM candidates c CROSS JOIN LATERAL (
        SELECT parent_run_id, first_event_at, job_type, outcome, retried_by_run_id, failed_descendants FROM lineage.runs WHERE run_id = c.id OFFSET 0) r
    LEFT JOIN lineage.run_parts(ARRAY(SELECT id FROM candidates)) p ON (p.run_id, p.job_namespace, p.job_name) = (c.id, c.namespace, c.name)
)
SELECT id AS run_id, namespace, name, parent_run_id, outcome, has_failed
FROM (SELECT DISTINCT ON (namespace, name) * FROM judged
      ORDER BY namespace, name, coalesce(cohort_at, first_event_at) DESC, has_failed AND NOT is_retried DESC, first_event_at DESC, id) AS latest
ORDER BY NOT has_failed, outcome = 'ABORT', name COLLATE "C", namespace COLLATE "C"
