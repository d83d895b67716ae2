SELECT kind, position, namespace, name, source, target, owners, fields, tags, description, expect_every, hidden, dashboard
FROM lineage.annotations ORDER BY array_position('{dataset, job, edge}', kind), position
