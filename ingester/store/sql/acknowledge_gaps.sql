UPDATE store.gaps SET acknowledged_at = coalesce(acknowledged_at, now()), note = coalesce($2, note)
WHERE id = ANY ($1::bigint[]) OR $1 IS NULL AND acknowledged_at IS NULL
RETURNING id
