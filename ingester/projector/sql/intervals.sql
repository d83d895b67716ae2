-- Most of these take nodes, each with the time of its change. A null job stands for all.

-- name: contested
SELECT id FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
WHERE coalesce((SELECT true FROM store.outputs WHERE node_id = node.id AND is_drop LIMIT 1),
               (SELECT true FROM store.outputs WHERE node_id = node.id AND last_seen >= since AND replaces LIMIT 1))

-- name: stored
SELECT i.*
FROM (SELECT id, since, array_agg(job) FILTER (WHERE job IS NOT NULL) AS jobs
      FROM unnest($1::uuid[], $2::timestamptz[], $3::uuid[]) AS asked (id, since, job) GROUP BY id, since) AS node
JOIN store.output_intervals i ON i.node_id = node.id AND i.until >= node.since AND i.job_node <> store.site_id()
WHERE jobs IS NULL OR (i.node_id, i.job_node) IN (SELECT * FROM unnest($1, $3))

-- name: recent_outputs
SELECT o.*
FROM (SELECT id, since, array_agg(job) FILTER (WHERE job IS NOT NULL) AS jobs
      FROM unnest($1::uuid[], $2::timestamptz[], $3::uuid[]) AS asked (id, since, job) GROUP BY id, since) AS node
JOIN store.outputs o ON o.node_id = node.id AND o.last_seen >= node.since
WHERE jobs IS NULL OR (o.node_id, o.job_node) IN (SELECT * FROM unnest($1, $3))

-- name: outputs
SELECT o.* FROM unnest($1::uuid[], $2::uuid[]) AS asked (version_id, target_id) JOIN store.outputs o USING (version_id, target_id)

-- name: attempts
-- $4 has a bit for each status of which the runs since are wanted, and $5 the same for the last run before.
SELECT o.version_id, o.target_id, r.run_id, r.status, r.first_seen, coalesce(u.first_seen, r.first_seen), r.at, r.cohort
FROM unnest($1::uuid[], $2::uuid[], $3::timestamptz[], $4::integer[], $5::integer[], $6::timestamptz[])
    AS o (version_id, target_id, since, recent, lasted, until)
CROSS JOIN LATERAL (
    SELECT * FROM (VALUES ('open'::store.run_status, 1), ('completed', 2), ('failed', 4), ('declared', 8)) AS every (status, mask)
    WHERE (recent | lasted) & mask > 0 OFFSET 0) AS kind
CROSS JOIN LATERAL (
    SELECT * FROM store.job_version_runs
    WHERE recent & mask > 0 AND version_id = o.version_id AND status = kind.status AND at BETWEEN since AND until
    UNION ALL
    (SELECT * FROM store.job_version_runs WHERE lasted & mask > 0 AND version_id = o.version_id AND status = kind.status AND at < since
     ORDER BY at DESC, run_id DESC LIMIT 1)) r
LEFT JOIN store.run_dataset(r.run_id, r.job_id, o.target_id, true) u ON true

-- name: under_way
-- The attempts that had begun by a time, and had not ended. It follows a prune, which has left few that began earlier.
SELECT o.version_id, o.target_id, r.run_id, r.status, r.first_seen, u.first_seen, r.at, r.cohort
FROM unnest($1::uuid[], $2::uuid[], $3::uuid[], $4::timestamptz[]) AS o (version_id, target_id, job_id, at)
JOIN store.run_datasets u ON u.dataset_id = o.target_id AND u.is_output AND u.first_seen <= o.at AND u.job_id = o.job_id
CROSS JOIN LATERAL (SELECT * FROM store.job_version_runs WHERE (run_id, job_id) = (u.run_id, u.job_id) LIMIT 1) r
WHERE r.version_id = o.version_id AND r.at > o.at

-- name: next_successes
-- One of a cohort may end nothing, so it settles nothing.
SELECT asked.node_id, coalesce((
    SELECT min((SELECT CASE WHEN cohort IS NULL THEN at END FROM store.job_version_runs
                WHERE version_id = o.version_id AND status = 'completed' AND at > asked.after ORDER BY job_version_runs.at LIMIT 1))
    FROM store.outputs o WHERE o.node_id = asked.node_id AND o.last_seen > asked.after AND o.job_node = asked.job_node AND o.is_write), 'infinity')
FROM unnest($1::uuid[], $2::uuid[], $3::timestamptz[]) AS asked (node_id, job_node, after)

-- name: declarations
SELECT job.node, array_agg(DISTINCT r.at ORDER BY r.at)
FROM unnest($1::uuid[], $2::timestamptz[]) AS job (node, since)
JOIN store.job_versions v ON v.job_node = job.node AND v.declared_at >= job.since
CROSS JOIN store.runs_between(v.id, '{declared}', job.since, 'infinity') r
GROUP BY job.node

-- name: deployments
SELECT job.node, r.at, r.run_id, r.first_seen
FROM unnest($1::uuid[], $2::timestamptz[]) AS job (node, since)
JOIN store.job_versions v ON v.job_node = job.node AND v.is_stream AND v.has_outputs AND v.last_seen >= job.since
CROSS JOIN store.runs_between(v.id, '{open, completed}', job.since, 'infinity') r

-- name: lapses
-- Takes versions. The cohorts in which each has failed since.
SELECT v.id, r.cohort, max(r.at) FROM unnest($1::uuid[], $2::timestamptz[]) AS v (id, since)
JOIN store.runs_between(v.id, '{failed}', v.since, 'infinity') r ON r.cohort IS NOT NULL
GROUP BY 1, 2

-- name: drops
SELECT i.* FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.node_intervals i ON i.node_id = node.id AND NOT i.is_dead_end AND i.until >= node.since

-- name: drops_and_dead_ends
SELECT i.* FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since) JOIN store.node_intervals i ON i.node_id = node.id AND i.until >= node.since

-- name: passing
-- Among these nodes, and the members of these source sets, those that were dropped, temporary or dead ends since.
SELECT * FROM (
    SELECT id, since, (SELECT true FROM store.temporary_nodes WHERE node_id = node.id) IS TRUE AS is_temporary
    FROM (SELECT * FROM unnest($1::uuid[], $2::timestamptz[])
          UNION
          SELECT s.source_node, asked.since FROM unnest($3::uuid[], $4::timestamptz[]) AS asked (set_id, since)
          JOIN store.output_sources s USING (set_id)) AS node (id, since)
    WHERE EXISTS (SELECT FROM store.temporary_nodes) OR EXISTS (SELECT FROM store.node_intervals)) AS node
WHERE is_temporary OR (SELECT true FROM store.node_intervals WHERE node_id = node.id AND until >= node.since LIMIT 1)

-- name: feeding_sets
SELECT DISTINCT o.source_set, node.since
FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.output_intervals i ON i.node_id = node.id AND i.until >= node.since
JOIN store.outputs o USING (version_id, target_id)
WHERE o.source_set IS NOT NULL

-- name: onward
-- A test that reads a dataset does not keep it from being a dead end.
SELECT DISTINCT node.id, o.node_id, i.since, i.until
FROM unnest($1::uuid[], $2::timestamptz[]) AS node (id, since)
JOIN store.output_sources s ON s.source_node = node.id
JOIN store.outputs o ON o.source_set = s.set_id AND NOT o.is_test
JOIN store.output_intervals i ON (i.version_id, i.target_id) = (o.version_id, o.target_id) AND i.until > node.since

-- name: lasting_outputs
SELECT version_id, target_id FROM store.output_intervals WHERE node_id = ANY ($1) AND until = 'infinity'

-- name: all_outputs
SELECT version_id, target_id FROM store.outputs WHERE node_id = ANY ($1) AND is_current

-- name: mark_current
UPDATE store.outputs o SET is_current = NOT is_current
FROM unnest($1::uuid[], $2::uuid[]) AS asked (version_id, target_id)
WHERE o.version_id = asked.version_id AND o.target_id = asked.target_id AND o.is_current <> (
    EXISTS (SELECT FROM unnest('{open, completed, declared}'::store.run_status[]) AS kind
            WHERE (SELECT until = 'infinity' FROM store.output_intervals i
                   WHERE (i.version_id, i.target_id, i.status) = (o.version_id, o.target_id, kind) ORDER BY since DESC LIMIT 1))
    AND (SELECT until = 'infinity' FROM store.node_intervals WHERE node_id = o.node_id AND is_dead_end
         ORDER BY since DESC LIMIT 1) IS NOT TRUE)
RETURNING o.node_id, o.source_set, o.version_id, o.target_id
