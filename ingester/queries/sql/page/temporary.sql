SELECT asked.namespace, asked.name
FROM unnest($1::text[], $2::text[]) AS asked (namespace, name), lineage.canonical(asked.namespace, asked.name) AS c
WHERE c.is_temporary
