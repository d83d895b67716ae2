SELECT kind, count(*) FROM store.incidents WHERE closed_at IS NULL GROUP BY kind
