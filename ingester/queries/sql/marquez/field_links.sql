SELECT * FROM lineage.field_links($1, $2, $3, $4, $5, $6, $7)
