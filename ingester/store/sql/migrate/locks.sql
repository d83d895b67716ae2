-- Each lock that a migration needs, and how many milliseconds to wait for it.
WITH ours AS (
    SELECT string_agg(oid::regclass::text, ', ') FILTER (WHERE relkind <> 'v') AS tables,
           string_agg(oid::regclass::text, ', ' ORDER BY relkind DESC) AS relations
    FROM pg_class
    WHERE relkind IN ('r', 'p', 'v')
      AND (relnamespace = 'store'::regnamespace OR (relnamespace = 'lineage'::regnamespace AND relname = ANY ($1)))
)
SELECT statement, wait FROM ours, LATERAL (VALUES
    -- This one keeps nobody waiting. Autovacuum gives way to it after a second.
    (format('LOCK %s IN SHARE UPDATE EXCLUSIVE MODE', tables), 30000),
    -- The projector holds this one for a pass. Format 2 has none.
    (format('LOCK %s IN EXCLUSIVE MODE', coalesce(to_regclass('store.catalog_lock'), 'store.write_lock')), 30000),
    -- A worker holds nothing while it waits for this one.
    ('LOCK store.write_lock IN EXCLUSIVE MODE', 5000),
    -- Readers lock in any order, so give up before one of them could be taken for part of a deadlock.
    (format('LOCK %s IN ACCESS EXCLUSIVE MODE', relations),
     (SELECT least(setting::integer * 3 / 4, 2000) FROM pg_settings WHERE name = 'deadlock_timeout'))
) AS locks (statement, wait)
