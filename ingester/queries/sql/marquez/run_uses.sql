SELECT * FROM lineage.run_uses($1) ORDER BY namespace COLLATE "C", name COLLATE "C"
