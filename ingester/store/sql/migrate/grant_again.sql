-- Statements that give each new routine the grants ($1) of the one that had its name. One with a new name gets those
-- of `store.name_id`, which is never dropped, and so shows who was granted all routines.
WITH was AS MATERIALIZED (
    SELECT * FROM jsonb_to_recordset($1::text::jsonb) AS each (id oid, name text, grantee oid, is_grantable boolean)
), made AS MATERIALIZED (
    SELECT oid::regprocedure::text AS routine, proowner,
           CASE WHEN name IN (SELECT name FROM was) THEN name ELSE 'store.name_id' END AS name
    FROM pg_proc, format('%s.%s', pronamespace::regnamespace, proname) AS name
    WHERE pronamespace IN ('store'::regnamespace, 'lineage'::regnamespace) AND oid NOT IN (SELECT id FROM was)
)
SELECT format('GRANT EXECUTE ON ROUTINE %s TO %s %s', string_agg(DISTINCT routine, ', '), grantee::regrole,
              CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
FROM made JOIN was USING (name)
WHERE grantee NOT IN (0, proowner)
GROUP BY grantee, is_grantable
UNION ALL
SELECT format('REVOKE EXECUTE ON ROUTINE %s FROM PUBLIC', routine) FROM made
WHERE name NOT IN (SELECT name FROM was WHERE grantee = 0)
