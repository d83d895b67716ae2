SELECT version, routines FROM lineage.schema_version()
