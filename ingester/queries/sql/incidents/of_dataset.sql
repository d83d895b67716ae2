SELECT * FROM lineage.incidents_affecting($1, $2, with_own => true)
