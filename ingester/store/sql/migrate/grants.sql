-- Who may call each routine. The grantee 0 is PUBLIC.
SELECT jsonb_agg(each)::text
FROM (SELECT oid AS id, format('%s.%s', pronamespace::regnamespace, proname) AS name, grantee, is_grantable
      FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner)))
      WHERE pronamespace IN ('store'::regnamespace, 'lineage'::regnamespace)) AS each
