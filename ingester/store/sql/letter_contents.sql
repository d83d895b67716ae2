SELECT id::text, key, value, header_names, header_values FROM store.dead_letters WHERE id = ANY ($1::uuid[])
