-- Notes what current answers rest on. A dataset stays if an event since the cutoff, $1, names it, or it is currently
-- upstream of one that does.
WITH RECURSIVE staying (node_id) AS (
    SELECT coalesce(n.node_id, d.id) FROM store.datasets d LEFT JOIN store.nodes n ON n.dataset_id = d.id WHERE d.last_seen >= $1
    UNION
    SELECT unnest(ARRAY(SELECT s.source_node FROM store.outputs o JOIN store.output_sources s ON s.set_id = o.source_set
                        WHERE o.node_id = staying.node_id AND o.is_current
                        UNION
                        SELECT c.source_node FROM store.outputs o JOIN store.output_columns c ON c.set_id = o.column_set
                        WHERE o.node_id = staying.node_id AND o.is_current))
    FROM staying
), standing AS (  -- the latest run of each cause, and those that have left something stale
    SELECT f.run_id, f.root_id, f.job_id, work_id, gist_id FROM store.stale_nodes s
    JOIN store.stale_roots r ON (r.node_id, r.is_tested) = (s.root_id, s.is_tested) JOIN store.failed_runs f USING (run_id, job_id)
    WHERE s.until = 'infinity'
    UNION
    (SELECT DISTINCT ON (work_id, gist_id) run_id, root_id, job_id, work_id, gist_id FROM store.failed_runs f
    WHERE is_cause AND succeeded_at IS NULL
    ORDER BY work_id, gist_id, failed_at DESC, run_id DESC)
), witnesses (id) AS (
    SELECT r.run_id FROM staying JOIN store.output_intervals i USING (node_id)
    JOIN store.outputs o USING (version_id, target_id) CROSS JOIN store.latest_run(i.version_id, i.status, 'infinity') r
    WHERE i.until = 'infinity' AND o.is_current
    UNION  -- the failed instances of a mapped task, without which the others would have ended its edges
    SELECT r.run_id FROM staying JOIN store.outputs o USING (node_id)
    JOIN store.job_version_runs r ON r.version_id = o.version_id AND r.status = 'failed' AND r.at >= o.completed_at
    WHERE o.is_current AND r.cohort IS NOT NULL
    UNION
    SELECT unnest(ARRAY[written_by, counted_by]) FROM staying JOIN store.node_states USING (node_id)
    UNION
    SELECT unnest(rests_on) FROM staying JOIN store.carried USING (node_id)
    UNION
    SELECT unnest(rests_on) FROM staying CROSS JOIN LATERAL (
        SELECT rests_on FROM store.carried_schemas WHERE node_id = staying.node_id ORDER BY at DESC, run_id DESC LIMIT 1) AS last
    UNION  -- the last that sent columns, where later writes have sent none
    SELECT r.run_id FROM staying JOIN store.outputs o USING (node_id) JOIN store.job_versions v ON v.id = o.columns_from
    JOIN store.outputs tied ON tied.node_id = o.node_id AND greatest(tied.completed_at, tied.declared_at) = greatest(v.completed_at, v.declared_at)
    CROSS JOIN unnest('{completed, declared}'::store.run_status[]) AS kind CROSS JOIN store.latest_run(tied.version_id, kind, 'infinity') r
    UNION  -- the last drop, which is also what makes a later CREATE a write
    (SELECT DISTINCT ON (node_id) r.run_id FROM staying JOIN store.outputs o USING (node_id)
     CROSS JOIN unnest('{completed, declared}'::store.run_status[]) AS kind CROSS JOIN store.latest_run(o.version_id, kind, 'infinity') r
     WHERE o.is_drop ORDER BY node_id, r.at DESC)
    UNION
    (SELECT DISTINCT ON (node_id, content_id) m.last_by FROM staying JOIN store.member_schemas m USING (node_id)
     LEFT JOIN store.node_schemas s USING (node_id, content_id)
     WHERE m.last_by IS NOT NULL AND (s.is_current OR NOT m.has_types) ORDER BY node_id, content_id, m.last_at DESC, m.last_by DESC)
    UNION
    SELECT run_id FROM standing
    UNION  -- what an open incident has its id from, and is judged by
    SELECT unnest(rests_on) FROM store.incidents
    WHERE closed_at IS NULL AND (node_id IS NULL OR node_id IN (TABLE staying))
    UNION  -- the last write of the schema that a column has gone from
    (SELECT DISTINCT ON (i.id) m.last_by FROM store.incidents i JOIN staying USING (node_id)
     JOIN store.member_schemas m USING (node_id) JOIN store.node_schemas s USING (node_id, content_id)
     WHERE kind = 'column_removed' AND closed_at IS NULL AND m.has_types AND m.last_at < opened_at ORDER BY i.id, m.last_at DESC, m.last_by DESC)
    UNION  -- one with no message shows that of the same work's latest failure
    (SELECT DISTINCT ON (work_id) run_id FROM store.failed_runs
     WHERE is_cause AND gist_id IS NOT NULL AND work_id IN (SELECT work_id FROM standing WHERE gist_id IS NULL)
     ORDER BY work_id, failed_at DESC, run_id)
    UNION  -- a parent that sent only its end is judged by runs that came before it
    SELECT below.id FROM store.runs r JOIN store.runs parent ON parent.id = r.parent_run_id CROSS JOIN store.family(r.id) AS below
    WHERE r.first_event_at < $1 AND parent.first_event_at >= $1
    UNION  -- all that a failure is judged by: its tree, and its job's last success
    SELECT below.id FROM (SELECT DISTINCT root_id FROM standing) AS tree CROSS JOIN store.family(root_id) AS below
    UNION
    (SELECT DISTINCT ON (job_id) completed_by FROM standing JOIN store.job_versions USING (job_id)
     WHERE completed_at IS NOT NULL ORDER BY job_id, completed_at DESC, completed_by DESC)
)
INSERT INTO store.spared SELECT id FROM witnesses WHERE id IS NOT NULL ON CONFLICT DO NOTHING
