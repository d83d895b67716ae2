-- `ingester.model.notices.Ending`, for those of these incidents that are not open.
SELECT asked, CASE
    WHEN i.id IS NULL THEN 'withdrawn'
    WHEN store.is_retired(i) THEN 'retired'
    WHEN coalesce(job_id, node_id) IN (SELECT coalesce(job_id, node_id) FROM store.incidents WHERE closed_at IS NULL)
      OR kind = 'stuck' AND (SELECT true FROM store.failed_runs WHERE run_id = i.run_id AND succeeded_at IS NULL LIMIT 1) THEN 'superseded'
    ELSE 'fixed' END
FROM unnest($1::uuid[]) AS asked LEFT JOIN store.incidents i ON i.id = asked WHERE i.id IS NULL OR i.closed_at IS NOT NULL
