-- The removals since $1 of columns that have not come back, and that a current edge still reads.
SELECT c.*, (SELECT job_name FROM lineage.runs WHERE run_id = c.run_id) AS job_name
FROM (SELECT * FROM (SELECT DISTINCT ON (namespace, name, field) * FROM lineage.column_changes($1)
                     ORDER BY namespace, name, field, changed_at DESC) AS last
      WHERE change = 'removed' ORDER BY changed_at DESC, namespace, name, field OFFSET 0) c
WHERE EXISTS (SELECT FROM lineage.column_downstream_edges(namespace, name, field, 1, current => true, max_edges => 1))
LIMIT $2
