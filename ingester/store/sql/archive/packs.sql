SELECT id, payloads FROM store.packs WHERE id = ANY ($1::bigint[])
