SELECT * FROM lineage.fields_as_of($1, $2, $3)
