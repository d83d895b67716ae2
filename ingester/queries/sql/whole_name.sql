SELECT DISTINCT namespace, name FROM lineage.datasets WHERE name = $1
