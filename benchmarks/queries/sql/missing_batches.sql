-- A batch is stored whole or not at all, so its first run tells.
SELECT first FROM unnest($1::integer[], $2::uuid[]) AS batch (first, run_id)
WHERE NOT EXISTS (SELECT FROM store.runs WHERE id = batch.run_id)
ORDER BY first
