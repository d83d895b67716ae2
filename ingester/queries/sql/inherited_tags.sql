SELECT * FROM lineage.find_inherited_tags($1, $2, $3)
