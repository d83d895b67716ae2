-- A statement that names each array type that we send: the common ones, and those that our functions take.
SELECT 'SELECT ' || string_agg(format('NULL::%s', oid::regtype), ', ')
FROM pg_type
WHERE typcategory = 'A' AND has_schema_privilege(typnamespace, 'USAGE') AND oid IN (
    SELECT unnest('{uuid[], timestamptz[], bigint[], integer[], bytea[]}'::regtype[])::oid
    UNION
    SELECT unnest(proargtypes) FROM pg_proc WHERE pronamespace = to_regnamespace('store')
)
