-- Events $1 are about to be deleted, after which a count no longer tells whether their runs are as they were copied.
DELETE FROM store.archived WHERE id = ANY (ARRAY(SELECT coalesce(run_id, id) FROM store.events WHERE id = ANY ($1)))
