DELETE FROM store.moved_events o WHERE id = ANY ($1) AND (SELECT true FROM store.all_events WHERE id = o.id) IS NULL
