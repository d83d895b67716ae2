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
                       'SET enable_mergejoin = off SET enable_memoize = off SET plan_cache_mode = force_generic_plan', each::regprocedure);
    END LOOP;
END $$;

CREATE FUNCTION store.state(types smallint) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN types >= 32 THEN 'FAIL' WHEN types >= 16 THEN 'ABORT' WHEN types >= 8 THEN 'COMPLETE'
            WHEN types >= 4 THEN 'RUNNING' WHEN types >= 2 THEN 'START' WHEN types >= 1 THEN 'OTHER' END;

-- A view calls a function once for each row, so what holds for a whole node would be worked out again for each of
-- its 20,000 partitions. These two keep such a result until the statement ends. It lives in a setting, since a
-- replica can write nothing else; Postgres never frees a setting's name, so keep them for nodes that are crowded.
CREATE FUNCTION store.memo_name(subject text, node uuid) RETURNS text IMMUTABLE
RETURN 'ingester.memo_' || left(subject, 3) || replace(node::text, '-', '');

CREATE FUNCTION store.memo_key(subject text) RETURNS text STABLE
RETURN concat(subject, ' ', extract(epoch FROM statement_timestamp()), ' ', pg_current_snapshot(), ' ',
              current_setting('ingester.namespaces', true), ' ', current_setting('role'), ';');

CREATE FUNCTION store.remember(subject text, node uuid, result text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM set_config(store.memo_name(subject, node), store.memo_key(subject) || result, true);
    RETURN result;
END $$;

CREATE FUNCTION store.recall(subject text, node uuid) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    kept CONSTANT text := current_setting(store.memo_name(subject, node), true);
BEGIN
    RETURN CASE WHEN kept ^@ store.memo_key(subject) THEN substr(kept, length(store.memo_key(subject)) + 1) END;
END $$;
