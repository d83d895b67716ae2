-- A restricted role whose privileges role $1 inherits.
SELECT min(rolname::text) FROM pg_roles
WHERE oid IN (SELECT id FROM store.restricted_roles()) AND rolname <> $1 AND pg_has_role($1::name, oid, 'USAGE')
  AND NOT has_schema_privilege($1::name, 'store', 'USAGE')
