SELECT incident_id, closed_at AS at, 0 AS datasets, false AS is_acknowledged FROM lineage.closed_incidents($1, $2)
