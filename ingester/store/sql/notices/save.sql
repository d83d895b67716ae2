INSERT INTO store.notices SELECT id, is_open, to_timestamp(noticed_at), story::jsonb
FROM unnest($1::uuid[], $2::boolean[], $3::float8[], $4::text[]) AS notice (id, is_open, noticed_at, story)
ON CONFLICT (incident_id) DO UPDATE SET is_open = excluded.is_open, noticed_at = excluded.noticed_at, story = excluded.story
