-- All that Postgres knows of our two schemas, as (what, definition), with no OID and no data.
WITH schemas AS (
    SELECT oid FROM pg_namespace WHERE nspname IN ('store', 'lineage')
), relations AS (
    SELECT * FROM pg_class WHERE relnamespace IN (TABLE schemas)
)
SELECT 'schema ' || oid::regnamespace, obj_description(oid, 'pg_namespace') FROM schemas
UNION ALL
SELECT 'relation ' || oid::regclass,
       concat_ws(' | ', relkind, relpersistence, reloptions, relrowsecurity, relreplident, relacl,
                 pg_get_partkeydef(oid), pg_get_expr(relpartbound, oid), pg_get_viewdef(oid), pg_get_indexdef(oid),
                 obj_description(oid, 'pg_class'), obj_description(reltype, 'pg_type'),
                 (SELECT reloptions FROM pg_class toast WHERE toast.oid = r.reltoastrelid))
FROM relations r
UNION ALL
SELECT format('column %s.%s', attrelid::regclass, attname),
       concat_ws(' | ', row_number() OVER (PARTITION BY attrelid ORDER BY attnum), format_type(atttypid, atttypmod),
                 attcollation::regcollation, attnotnull, attgenerated, attidentity, attstorage, attcompression,
                 attstattarget, attoptions, pg_get_expr(adbin, adrelid), col_description(attrelid, attnum))
FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attrelid IN (SELECT oid FROM relations WHERE relkind NOT IN ('i', 'I')) AND attnum > 0 AND NOT attisdropped
UNION ALL
SELECT format('constraint %s on %s', conname, conrelid::regclass), pg_get_constraintdef(oid)
FROM pg_constraint WHERE connamespace IN (TABLE schemas) AND contype <> 'n'
UNION ALL
SELECT 'routine ' || oid::regprocedure,
       concat_ws(' | ', CASE WHEN prokind <> 'a' THEN pg_get_functiondef(oid) END, proacl, obj_description(oid, 'pg_proc'))
FROM pg_proc WHERE pronamespace IN (TABLE schemas)
UNION ALL
SELECT 'type ' || oid::regtype, typtype::text FROM pg_type WHERE typnamespace IN (TABLE schemas)
UNION ALL
SELECT format('trigger %s on %s', tgname, tgrelid::regclass), pg_get_triggerdef(oid)
FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM relations) AND NOT tgisinternal  -- a foreign key's are named by their oids
UNION ALL
SELECT format('policy %s on %s', policyname, tablename), concat_ws(' | ', cmd, roles, qual, with_check) FROM pg_policies
UNION ALL
SELECT 'statistics ' || stxname, pg_get_statisticsobjdef(oid) FROM pg_statistic_ext
UNION ALL
SELECT 'migration ' || version, concat_ws(' | ', name, catalog, rules) FROM store.migrations WHERE version > 14
