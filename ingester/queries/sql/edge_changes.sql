SELECT * FROM lineage.edge_changes($1, $2)
