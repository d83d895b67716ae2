-- With $2, it names that many of the datasets that it affects. Without, it walks nowhere.
SELECT jsonb_strip_nulls(jsonb_build_object(
    'kind', kind, 'namespace', left(about.namespace, 1000), 'name', left(about.name, 1000),
    'message', left(store.incident_message(i, '{}'), 1000), 'opened_at', extract(epoch FROM greatest(opened_at, 'epoch')),
    'owners', store.incident_owners(i, '{}'), 'effect', found.effect, 'effects', found.effects,
    'cause', (SELECT left(name, 1000) FROM store.incidents cause CROSS JOIN store.incident_name(cause, '{}')
              WHERE i.kind = 'failed' AND cause.id = (SELECT store.incident_cause(i, '{}')))))::text
FROM store.incidents i CROSS JOIN store.incident_name(i, '{}') AS about
LEFT JOIN LATERAL (SELECT * FROM store.effects_by_owner(i.id, $2) WHERE $2::integer IS NOT NULL OFFSET 0) AS found ON true
WHERE id = $1 AND closed_at IS NULL
