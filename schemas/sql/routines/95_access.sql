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
