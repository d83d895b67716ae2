-- Hands the pruned runs to the projector, those of one job together.
WITH held AS (DELETE FROM store.queue WHERE due_at > now() RETURNING run_ids)
SELECT store.enqueue('backlog', ARRAY(
    SELECT id FROM (SELECT DISTINCT unnest(run_ids) AS id FROM held) AS pruned
    LEFT JOIN store.job_version_runs r ON r.run_id = pruned.id ORDER BY r.job_id, r.first_seen))
