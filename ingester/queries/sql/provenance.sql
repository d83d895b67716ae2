SELECT * FROM lineage.provenance($1, $2) LIMIT $3
