SELECT h.* FROM unnest($1::text[], $2::text[]) AS sent (namespace, name) CROSS JOIN LATERAL (
    SELECT first_seen, last_seen, fields FROM lineage.schema_history
    WHERE namespace = sent.namespace AND name = sent.name OFFSET 0) h
ORDER BY first_seen, last_seen DESC
