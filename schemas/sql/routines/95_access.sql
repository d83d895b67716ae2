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

-- Null patterns lift the limit.
CREATE PROCEDURE store.limit_role(reader name, patterns text[]) LANGUAGE plpgsql AS $$
DECLARE
    id CONSTANT regrole := quote_ident(reader)::regrole;
BEGIN
    DELETE FROM store.reader_limits l WHERE l.role = id OR NOT EXISTS (SELECT FROM pg_roles WHERE oid = l.role);
    IF patterns IS NOT NULL THEN
        INSERT INTO store.reader_limits VALUES (id, patterns, store.namespace_regex(patterns));
    END IF;
    -- It has no right on these to lose. This makes every connection plan again: see `store.never_limited`.
    EXECUTE format('REVOKE TRIGGER ON %s FROM %s', (
        SELECT string_agg(oid::regclass::text, ', ') FROM pg_class
        WHERE relkind = 'v' AND (relnamespace = 'lineage'::regnamespace AND relowner = quote_ident(current_user)::regrole
                                 OR relnamespace = 'store'::regnamespace AND relname ^@ 'visible_')), id);
END $$;
