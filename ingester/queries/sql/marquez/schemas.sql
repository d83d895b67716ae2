SELECT first_seen, last_seen, fields FROM lineage.schema_history WHERE namespace = $1 AND name = $2
ORDER BY first_seen, last_seen DESC
