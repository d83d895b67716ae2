-- The functions named $1, and their earlier forms that have been moved aside.
SELECT public_name, proname AS name, pronargs AS arity, pg_get_function_identity_arguments(oid) AS identity,
       pg_get_function_arguments(oid) AS arguments, pg_get_function_result(oid) AS result,
       coalesce((SELECT string_agg('f.' || quote_ident(name), ', ' ORDER BY place)
                 FROM unnest(proargnames, proargmodes) WITH ORDINALITY AS each (name, mode, place)
                 WHERE mode IN ('o', 't')), '*') AS columns,
       EXISTS (SELECT FROM pg_depend WHERE (refclassid, refobjid) = (p.tableoid, p.oid)) AS is_used
FROM pg_proc p, regexp_replace(proname, '_\d+_args$', '') AS public_name
WHERE pronamespace = 'lineage'::regnamespace AND public_name = ANY ($1)
