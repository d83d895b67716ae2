WITH done AS (DELETE FROM store.traces WHERE kind = 'content' AND id = ANY ($1))
DELETE FROM store.fields WHERE content_id = ANY ($1) AND NOT store.is_content_used(content_id)
