SELECT coalesce(max(version), 0) FROM store.migrations
