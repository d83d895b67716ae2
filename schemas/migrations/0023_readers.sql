-- Rights fail closed, so the roles that could read everything get a row that says so.

DELETE FROM store.reader_limits WHERE role NOT IN (SELECT oid FROM pg_roles);
ALTER TABLE store.reader_limits
    ALTER role TYPE name USING pg_get_userbyid(role), ALTER patterns DROP NOT NULL, ALTER regex DROP NOT NULL;

INSERT INTO store.reader_limits (role)
SELECT CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END
FROM pg_namespace, aclexplode(nspacl)
WHERE nspname = 'lineage' AND privilege_type = 'USAGE' AND grantee <> nspowner
ON CONFLICT DO NOTHING;

ALTER TABLE store.staged REPLICA IDENTITY FULL;
