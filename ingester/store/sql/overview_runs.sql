-- The $1 latest runs, oldest first. Those that say more go first: most Spark runs touch no dataset.
SELECT r.job_namespace, r.job_name, r.state, coalesce(r.started_at, r.first_event_at) AS started_at, r.duration,
       (SELECT sum(o.row_count) FROM lineage.run_outputs o WHERE o.run_id = r.run_id) AS rows_written
FROM (SELECT * FROM lineage.runs
      ORDER BY state = 'FAIL' OR has_datasets DESC, last_event_at DESC, run_id LIMIT $1) AS r
ORDER BY 4, r.run_id
