SELECT * FROM lineage.incident_effects($1, with_owners => true)
