SELECT * FROM lineage.latest_versions($1, $2) ORDER BY namespace COLLATE "C", name COLLATE "C"
