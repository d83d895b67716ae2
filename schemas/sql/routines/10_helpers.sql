-- What the other files share.

-- Comments on a view of schema `lineage`, then on its columns, given as name, comment, name, comment...
CREATE PROCEDURE store.describe(view text, about text, VARIADIC columns text[]) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('COMMENT ON VIEW lineage.%I IS %L', view, about);
    FOR i IN 1 .. cardinality(columns) BY 2 LOOP
        EXECUTE format('COMMENT ON COLUMN lineage.%I.%I IS %L', view, columns[i], columns[i + 1]);
    END LOOP;
END $$;

-- Lets a role with no rights in `store` call these functions, and holds them to index look-ups whatever the
-- statistics say. The settings also govern all that they call.
CREATE PROCEDURE store.expose(VARIADIC functions regproc[]) LANGUAGE plpgsql AS $$
DECLARE
    each regproc;
BEGIN
    FOREACH each IN ARRAY functions LOOP
        EXECUTE format('ALTER FUNCTION %s SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off '
                       'SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off '
                       'SET enable_mergejoin = off SET plan_cache_mode = force_generic_plan', each::regprocedure);
    END LOOP;
END $$;

CREATE FUNCTION store.state(types smallint) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN types >= 32 THEN 'FAIL' WHEN types >= 16 THEN 'ABORT' WHEN types >= 8 THEN 'COMPLETE'
            WHEN types >= 4 THEN 'RUNNING' WHEN types >= 2 THEN 'START' WHEN types >= 1 THEN 'OTHER' END;
