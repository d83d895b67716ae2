-- What the other files share.

-- Comments on a view of schema `lineage`, then on its columns, given as name, comment, name, comment...
CREATE PROCEDURE store.describe(view text, about text, VARIADIC columns text[]) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('COMMENT ON VIEW lineage.%I IS %L', view, about);
    FOR i IN 1 .. cardinality(columns) BY 2 LOOP
        EXECUTE format('COMMENT ON COLUMN lineage.%I.%I IS %L', view, columns[i], columns[i + 1]);
    END LOOP;
END $$;

-- Lets a role with no rights in `store` call these functions. None runs long enough to repay compiling.
CREATE PROCEDURE store.expose(VARIADIC functions regproc[]) LANGUAGE plpgsql AS $$
DECLARE
    each regproc;
BEGIN
    FOREACH each IN ARRAY functions LOOP
        EXECUTE format('ALTER FUNCTION %s SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off', each::regprocedure);
    END LOOP;
END $$;

CREATE FUNCTION store.state(types smallint) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN types >= 32 THEN 'FAIL' WHEN types >= 16 THEN 'ABORT' WHEN types >= 8 THEN 'COMPLETE'
            WHEN types >= 4 THEN 'RUNNING' WHEN types >= 2 THEN 'START' WHEN types >= 1 THEN 'OTHER' END;

-- Takes a run's `errors`. Beside `errorMessage`, it may have a producer's own facet.
CREATE FUNCTION store.error_of(errors jsonb) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN substr(coalesce(nullif(substr(errors ->> 'errorMessage', 61), ''), nullif(substr(jsonb_path_query_first(errors - 'errorMessage', '$.*') #>> '{}', 61), '')), 2);

CREATE FUNCTION store.event_of(sort_key text) RETURNS uuid IMMUTABLE PARALLEL SAFE RETURN substr(sort_key, 29, 32)::uuid;

CREATE VIEW store.job_facets AS SELECT * FROM store.facets WHERE of_job;
CREATE VIEW store.dataset_facets AS SELECT * FROM store.facets WHERE NOT of_job;

-- No code serves two releases at once. `checksum` is that of the caller's routines.
CREATE FUNCTION store.require_release(checksum text) RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF checksum IS DISTINCT FROM (SELECT routines[cardinality(routines)] FROM store.migrations ORDER BY version DESC LIMIT 1) THEN
        RAISE 'another release has migrated the database; upgrade the ingester' USING ERRCODE = 'LI003';
    END IF;
END $$;
