-- Ends the repair of the jobs $1 and the datasets $2. The runs $3 have gained or lost the latest result of a test.
WITH done AS (DELETE FROM store.traces WHERE kind = 'job' AND id = ANY ($1) OR kind = 'dataset' AND id = ANY ($2))
SELECT store.note_traces('name', names), store.delete_stale_aliases($2), store.enqueue('backlog', $3, $1, names, $2)
FROM (SELECT ARRAY(SELECT unnest($2::uuid[]) UNION SELECT alias_id FROM store.aliases WHERE dataset_id = ANY ($2))) AS linked (names)
