SELECT stage, count(*) FROM store.projection_errors GROUP BY 1 ORDER BY 1
