-- Notes what keeps the old runs that stay from being judged otherwise. Repeat it until it adds nothing. $1 is the cutoff.
WITH RECURSIVE old AS MATERIALIZED (
    SELECT id FROM store.spared
    UNION
    SELECT id FROM store.runs WHERE first_event_at < $1 AND last_event_at >= $1
), written AS MATERIALIZED (
    SELECT r.run_id, r.status, o.node_id, o.job_node, o.is_delegated, o.is_drop, o.is_stated, o.is_stream,
           EXISTS (SELECT FROM store.sql_outputs p WHERE p.version_id = o.version_id) AS has_sql
    FROM old JOIN store.job_version_runs r ON r.run_id = old.id AND r.first_seen < $1 JOIN store.outputs o USING (version_id)
), writers AS MATERIALIZED (
    SELECT DISTINCT node_id, job_node FROM written
), roots AS MATERIALIZED (  -- of staleness, where a failure that stays bears on them
    SELECT * FROM store.stale_roots
    WHERE since >= $1 AND until < $1 OR node_id IN (SELECT node_id FROM old JOIN store.missed_writes m ON m.run_id = old.id)
), recovered (node_id) AS (
    SELECT node_id FROM roots
    UNION
    SELECT unnest(ARRAY(SELECT o.node_id FROM store.output_sources s JOIN store.outputs o ON o.source_set = s.set_id
                        WHERE s.source_node = recovered.node_id AND o.is_current)) FROM recovered
), needed (id) AS (
    -- The writes that ended that staleness, without which it would come back.
    SELECT unnest(ARRAY[run_id, until_by]) FROM roots
    UNION
    SELECT unnest(ARRAY[since_by, until_by]) FROM recovered JOIN store.stale_waits USING (node_id)
    UNION  -- the parent that has overruled them
    SELECT r.parent_run_id FROM old JOIN store.run_attempts a ON a.run_id = old.id JOIN store.runs r ON r.id = old.id
    WHERE (SELECT task_states IS NOT NULL FROM store.runs WHERE id = r.parent_run_id)
    UNION  -- a stream's latest run
    SELECT (SELECT r.run_id FROM store.job_versions v CROSS JOIN unnest('{open, completed}'::store.run_status[]) AS kind
            CROSS JOIN store.latest_run(v.id, kind, 'infinity') r
            WHERE v.job_node = w.job_node AND v.is_stream AND v.has_outputs ORDER BY r.at DESC, r.run_id DESC LIMIT 1)
    FROM (SELECT DISTINCT job_node FROM written WHERE is_stream) w
    UNION
    -- What ended their edges: the job's last success or job event, or another job that replaced the dataset.
    SELECT (SELECT completed_by FROM store.outputs o WHERE (o.node_id, o.job_node) = (w.node_id, w.job_node) AND is_write
              AND completed_at IS NOT NULL ORDER BY completed_at DESC, completed_by DESC LIMIT 1) FROM writers w
    UNION
    SELECT (SELECT completed_by FROM store.outputs o WHERE o.node_id = w.node_id AND o.job_node <> w.job_node AND replaces
              AND completed_at IS NOT NULL ORDER BY completed_at DESC, completed_by DESC LIMIT 1) FROM writers w
    UNION
    SELECT (SELECT latest_run_id FROM store.job_versions v WHERE v.job_node = w.job_node AND declared_at IS NOT NULL
            ORDER BY declared_at DESC LIMIT 1) FROM written w WHERE status = 'declared' AND job_node <> store.nil_id()
    UNION
    SELECT (SELECT r.run_id FROM store.outputs o CROSS JOIN store.latest_run(o.version_id, 'declared', 'infinity') r
            WHERE (o.node_id, o.job_node, o.is_stated) = (w.node_id, w.job_node, w.is_stated) AND (o.is_stated OR o.has_source_facets)
            ORDER BY r.at DESC LIMIT 1) FROM written w WHERE job_node = store.nil_id()
    UNION  -- what brought back a dataset that they dropped
    SELECT (SELECT r.run_id FROM store.outputs o CROSS JOIN unnest('{open, completed, declared}'::store.run_status[]) AS kind
            CROSS JOIN store.latest_run(o.version_id, kind, 'infinity') r
            WHERE o.node_id = w.node_id AND o.is_alive ORDER BY r.at DESC LIMIT 1) FROM written w WHERE is_drop
    UNION  -- the runs that speak for them
    SELECT below.id FROM (SELECT DISTINCT run_id FROM written WHERE is_delegated OR has_sql) AS task CROSS JOIN store.family(run_id) AS below
    UNION  -- what fixed their failures: the next success, and the later tries in their tree
    SELECT f.succeeded_by FROM old JOIN store.failed_runs f ON f.run_id = old.id
    UNION
    SELECT below.id FROM (SELECT DISTINCT root_id FROM old JOIN store.failed_runs f ON f.run_id = old.id) AS tree
    CROSS JOIN store.family(root_id) AS below
    UNION  -- what a job whose failure stands usually has written below it
    SELECT below.id FROM (SELECT DISTINCT job_id FROM store.failed_runs WHERE is_cause AND succeeded_at IS NULL) AS job
    CROSS JOIN store.family(store.last_completed(job_id)) AS below
    UNION  -- the events of stand-ins, the runs of those events, and the facets that name sources
    SELECT unnest(ARRAY[event.id, event.run_id]) FROM old JOIN store.run_evidence e ON e.run_id = old.id AND e.declared_at < $1
    JOIN store.events event ON event.id = e.declared_by
)
INSERT INTO store.spared SELECT id FROM needed WHERE id IS NOT NULL ON CONFLICT DO NOTHING
