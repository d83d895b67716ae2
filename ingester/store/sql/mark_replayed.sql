UPDATE store.dead_letters SET replayed_at = now()
WHERE id IN (SELECT id FROM store.dead_letters WHERE id = ANY ($1::uuid[]) ORDER BY id FOR UPDATE)
