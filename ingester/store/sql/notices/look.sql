-- One statement, so that the time heard goes with these incidents.
SELECT extract(epoch FROM clock_timestamp())::float8, extract(epoch FROM store.heard_until())::float8,
       coalesce(array_agg(id), '{}'), coalesce(array_agg(extract(epoch FROM opened_at)::float8), '{}'),
       coalesce(array_agg(extract(epoch FROM acknowledged_at)::float8), '{}')
FROM store.incidents LEFT JOIN store.incident_acks ON incident_id = id WHERE closed_at IS NULL
