SELECT * FROM lineage.incident_effects($1, $2)
