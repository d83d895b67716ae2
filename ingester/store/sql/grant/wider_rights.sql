-- The roles through which role $1 could read everything, itself included.
SELECT rolname FROM pg_roles r
WHERE pg_has_role($1::name, r.oid, 'MEMBER') AND (
    has_schema_privilege(r.oid, 'store', 'USAGE')
    OR (rolname <> $1 AND r.oid IN (SELECT id FROM store.grantees() WHERE is_unlimited)))
ORDER BY rolname <> $1, rolname LIMIT 1
