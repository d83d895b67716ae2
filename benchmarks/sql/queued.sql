SELECT count(*) FROM store.queue WHERE due_at <= now()
