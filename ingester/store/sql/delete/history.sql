-- Removes the rows $1 of the history, and notes what only they may have used.
SELECT store.note_traces('content', ARRAY(SELECT content_id FROM store.facet_history WHERE id = ANY ($1) AND facet = 'schema')),
       store.note_traces('name', ARRAY(SELECT source_id FROM store.facet_edges WHERE history_id = ANY ($1))),
       store.forget_history($1)
