SELECT * FROM lineage.affected_by($1, $2)
