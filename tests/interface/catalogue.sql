-- Each relation and function of schema `lineage`. A function goes by the arguments that a call must give.
WITH shapes AS (
    SELECT c.reltype, c.relname, c.relkind,
           array_agg(a.attname || ' ' || format_type(a.atttypid, NULL) ORDER BY a.attnum) AS columns
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE c.relnamespace = 'lineage'::regnamespace AND c.relkind IN ('r', 'p', 'v', 'm', 'c')
    GROUP BY 1, 2, 3
)
SELECT 'relations' AS section, relname::text AS name, NULL::text[] AS arguments, columns
FROM shapes WHERE relkind <> 'c'
UNION ALL
SELECT 'functions',
       p.proname || '(' || coalesce(string_agg(a.type, ', ' ORDER BY a.n) FILTER (WHERE a.is_input AND a.fallback IS NULL), '') || ')',
       coalesce(array_agg(concat_ws(' ', a.name, a.type, '= ' || a.fallback) ORDER BY a.n) FILTER (WHERE a.is_input), '{}'),
       coalesce(s.columns, array_agg(a.name || ' ' || a.type ORDER BY a.n) FILTER (WHERE NOT a.is_input),
                ARRAY[format_type(p.prorettype, NULL)])
FROM pg_proc p
LEFT JOIN shapes s ON s.reltype = p.prorettype
LEFT JOIN LATERAL (
    SELECT n, p.proargnames[n] AS name, format_type(type, NULL) AS type,
           coalesce(p.proargmodes[n] IN ('i', 'b', 'v'), true) AS is_input,
           pg_get_function_arg_default(p.oid, n::integer) AS fallback
    FROM unnest(coalesce(p.proallargtypes, p.proargtypes::oid[])) WITH ORDINALITY AS t (type, n)
) a ON true
WHERE p.pronamespace = 'lineage'::regnamespace
GROUP BY p.oid, p.proname, p.prorettype, s.columns
