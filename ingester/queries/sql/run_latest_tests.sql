-- Those of a run's test results that are still the latest.
SELECT t.test, t.field, t.success, t.severity, t.expected, t.actual, t.namespace, t.name
FROM (SELECT namespace, name FROM lineage.run_inputs WHERE run_id = $1
      UNION
      SELECT namespace, name FROM lineage.run_outputs WHERE run_id = $1) AS used
CROSS JOIN LATERAL (SELECT * FROM lineage.quality_assertions WHERE namespace = used.namespace AND name = used.name OFFSET 0) t
WHERE t.run_id = $1
