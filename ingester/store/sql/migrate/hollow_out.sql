-- Statements that leave the views and functions named $1 with their columns, arguments and grants, and no body.
SELECT format('CREATE OR REPLACE VIEW %s AS SELECT %s', c.oid::regclass, string_agg(
           format('NULL::%s %s AS %I', format_type(atttypid, atttypmod),
                  'COLLATE ' || nullif(attcollation, 0)::regcollation, attname), ', ' ORDER BY attnum))
FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
WHERE relnamespace = 'lineage'::regnamespace AND relkind = 'v' AND relname = ANY ($1)
GROUP BY c.oid
UNION ALL
SELECT format('CREATE OR REPLACE FUNCTION lineage.%I(%s) RETURNS %s LANGUAGE sql AS %L', proname,
              pg_get_function_arguments(oid), pg_get_function_result(oid), 'SELECT')
FROM pg_proc
WHERE pronamespace = 'lineage'::regnamespace AND regexp_replace(proname, '_\d+_args$', '') = ANY ($1)
