SELECT incident_id, is_open, extract(epoch FROM noticed_at)::float8, story::text,
       (SELECT jsonb_object_agg(target, extract(epoch FROM told_at)) FROM store.deliveries WHERE incident_id = n.incident_id)::text
FROM store.notices n
