SELECT sent.place, d.*
FROM lineage.resolve_datasets($1, $2, 1) AS sent
CROSS JOIN LATERAL (
    SELECT left(description, 1000), last_written_at, last_write_run_id, dropped_at, row_count
    FROM lineage.datasets WHERE namespace = sent.namespace AND name = sent.name LIMIT 1) AS d
