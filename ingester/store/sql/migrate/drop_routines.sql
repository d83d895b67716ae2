-- Statements that drop the views, functions and types of `store`, the newest first, but for those named $1.
SELECT statement
FROM (SELECT tableoid, oid, proname, format('DROP ROUTINE %s', oid::regprocedure)
      FROM pg_proc WHERE pronamespace = 'store'::regnamespace
      UNION ALL
      SELECT tableoid, oid, relname, format('DROP %s %s', CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TYPE' END, oid::regclass)
      FROM pg_class WHERE relnamespace = 'store'::regnamespace AND relkind IN ('v', 'c')
) AS routine (catalogue, id, name, statement)
WHERE name <> ALL ($1)
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (catalogue, id, 'e'))  -- of pg_trgm
  AND NOT EXISTS (  -- an index or a column needs it, and a migration will drop it with them
      SELECT FROM pg_depend WHERE (refclassid, refobjid) = (catalogue, id)
        AND classid IN ('pg_class'::regclass, 'pg_attrdef'::regclass, 'pg_constraint'::regclass))
ORDER BY id DESC
