-- Each view, composite type and function of schema `lineage`, by name.
SELECT c.relkind::text AS kind, c.relname::text AS name,
       coalesce(obj_description(c.oid, 'pg_class'), obj_description(c.reltype, 'pg_type')) AS about,
       NULL AS arguments, NULL AS returns, c.oid,
       (SELECT jsonb_agg(jsonb_build_array(attname, format_type(atttypid, NULL), col_description(c.oid, attnum)) ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns
FROM pg_class c WHERE c.relnamespace = 'lineage'::regnamespace
UNION ALL
SELECT 'f', p.proname, obj_description(p.oid, 'pg_proc'), pg_get_function_arguments(p.oid), t.typname::text, p.oid,
       (SELECT jsonb_agg(jsonb_build_array(name, format_type(type, NULL), NULL) ORDER BY place)
        FROM unnest(p.proargnames, p.proallargtypes, p.proargmodes) WITH ORDINALITY AS a (name, type, mode, place)
        WHERE mode = 't')
FROM pg_proc p JOIN pg_type t ON t.oid = p.prorettype WHERE p.pronamespace = 'lineage'::regnamespace
ORDER BY name, oid
