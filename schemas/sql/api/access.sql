-- What `ingester grant` runs. The default privileges cover whatever later migrations add.

CREATE PROCEDURE store.grant_access(role name, is_worker boolean) LANGUAGE plpgsql AS $$
BEGIN
    -- Views call functions in `store`. Without USAGE on that schema, a reader cannot call them itself.
    EXECUTE format('GRANT USAGE ON SCHEMA lineage TO %1$I;
                    GRANT SELECT ON ALL TABLES IN SCHEMA lineage TO %1$I;
                    ALTER DEFAULT PRIVILEGES IN SCHEMA lineage GRANT SELECT ON TABLES TO %1$I;
                    GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA lineage, store TO %1$I', role);
    IF is_worker THEN
        EXECUTE format('GRANT USAGE ON SCHEMA store TO %1$I;
                        GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA store TO %1$I;
                        ALTER DEFAULT PRIVILEGES IN SCHEMA store
                            GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO %1$I;
                        REVOKE INSERT, UPDATE, DELETE ON store.migrations FROM %1$I', role);
    END IF;
END $$;

-- A security barrier keeps a reader's own functions and operators from hidden rows, and from the planner's samples of
-- them. It also keeps joins and ORDER BY from using an index, so the views have one only while a role is restricted.
-- The planner's samples get past the barrier of a view that is a bare UNION ALL, so such a view selects from a subquery.
CREATE PROCEDURE store.set_barriers() LANGUAGE plpgsql AS $$
DECLARE
    wanted CONSTANT boolean := EXISTS (SELECT FROM store.restricted_roles());
    view regclass;
BEGIN
    FOR view IN SELECT oid FROM pg_class
                WHERE relnamespace = 'lineage'::regnamespace AND relkind = 'v' AND pg_get_userbyid(relowner) = current_user
                  AND oid IN (SELECT ev_class FROM pg_rewrite r JOIN pg_depend d ON (d.classid, d.objid) = (r.tableoid, r.oid)
                              JOIN (SELECT tableoid, oid, relnamespace FROM pg_class UNION ALL SELECT tableoid, oid, pronamespace FROM pg_proc)
                                  AS used (class, id, schema) ON (d.refclassid, d.refobjid) = (used.class, used.id)
                              WHERE used.schema = 'store'::regnamespace)  -- not the site's own
                  AND wanted <> coalesce('security_barrier=true' = ANY (reloptions), false) ORDER BY relname LOOP
        EXECUTE format('ALTER VIEW %s %s', view, CASE WHEN wanted THEN 'SET (security_barrier = true)' ELSE 'RESET (security_barrier)' END);
    END LOOP;
END $$;
CALL store.set_barriers();

-- Null patterns stand for every namespace.
CREATE PROCEDURE store.limit_role(reader name, patterns text[]) LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM store.reader_limits WHERE role = reader OR (role <> 'public' AND to_regrole(quote_ident(role)) IS NULL);
    INSERT INTO store.reader_limits VALUES (reader, patterns, CASE WHEN patterns IS NOT NULL THEN store.namespace_regex(patterns) END);
    CALL store.set_barriers();
END $$;
