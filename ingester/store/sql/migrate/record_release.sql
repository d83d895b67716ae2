UPDATE store.migrations SET routines = array_remove(routines, $2) || $2::text, catalog = $3, rules = $4
WHERE version = $1
