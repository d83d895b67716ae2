-- Notes the datasets whose symlinks lead from a name that is in use to its canonical name: one for each step, since a
-- folder may have the same from each partition. $1 is the cutoff.
WITH RECURSIVE steps AS MATERIALIZED (
    SELECT DISTINCT ON (key, rank, owner) l.* FROM store.name_links l JOIN store.datasets d ON d.id = l.dataset_id
    ORDER BY key, rank, owner, d.last_seen DESC NULLS LAST, d.id
), passed (key) AS (
    SELECT key FROM steps
    WHERE EXISTS (SELECT FROM store.spellings s WHERE (s.key = steps.key OR s.base = steps.key) AND store.is_in_use($1, s.dataset_id))
    UNION
    SELECT unnest(ARRAY[owner, source_key]) FROM passed JOIN steps USING (key)
)
INSERT INTO store.spared SELECT DISTINCT dataset_id FROM passed JOIN steps USING (key) ON CONFLICT DO NOTHING
