-- The nodes that these events have as inputs or outputs, and no other run or job event has under any name.
WITH going AS (SELECT id, run_id FROM store.events WHERE id = ANY ($1)), whole AS (
    SELECT run_id FROM going g WHERE run_id IS NOT NULL
    GROUP BY run_id HAVING count(*) = (SELECT count(*) FROM store.events WHERE run_id = g.run_id)
), counted AS (
    SELECT coalesce(node_id, dataset_id) AS node, count(*) AS uses
    FROM (SELECT dataset_id FROM store.run_datasets WHERE run_id = ANY (ARRAY(TABLE whole))
          UNION ALL
          SELECT dataset_id FROM store.run_evidence WHERE declared_by = ANY ($1) AND NOT is_listed) AS each
    LEFT JOIN store.nodes USING (dataset_id) GROUP BY 1)
SELECT d.namespace, d.name FROM counted c JOIN store.datasets d ON d.id = c.node
WHERE NOT EXISTS (
    SELECT FROM store.members(c.node) m CROSS JOIN LATERAL (
        SELECT FROM store.run_datasets WHERE dataset_id = m.id
        UNION ALL
        SELECT FROM store.run_evidence WHERE dataset_id = m.id AND NOT is_listed AND declared_by IS NOT NULL) AS used
    OFFSET c.uses)
ORDER BY d.namespace COLLATE "C", d.name COLLATE "C"
