-- The jobs with one of the names $1, in one of the namespaces $2. No names stand for all, and so do no namespaces.
SELECT id, namespace, name FROM store.jobs
WHERE ($1::text[] = '{}' OR name = ANY ($1)) AND ($2::text[] = '{}' OR namespace = ANY ($2))
ORDER BY namespace COLLATE "C", name COLLATE "C"
