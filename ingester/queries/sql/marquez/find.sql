SELECT * FROM lineage.find_names($1, $2, $3, $4) WHERE last_seen IS NOT NULL
