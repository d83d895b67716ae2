SELECT * FROM lineage.describe_datasets($1, $2) ORDER BY place
