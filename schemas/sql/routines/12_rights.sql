-- Which namespaces the reader may see. Two things limit that, and both apply: the grant of the session's role, and
-- `lineage.limit_to`, with which a server passes on the rights of its own client.

-- Patterns, in which `*` stands for any text, as one regular expression.
CREATE FUNCTION store.namespace_regex(patterns text[]) RETURNS text IMMUTABLE
RETURN (SELECT coalesce('^(?:' || string_agg(replace(regexp_replace(pattern, E'([\\\\^$.|?+(){}\\[\\]])', E'\\\\\\1', 'g'),
                                                     '*', '.*'), '|') || ')$', 'nothing^')
        FROM unnest(patterns) AS pattern);

-- The roles that hold a grant on schema `lineage`, less those that can read the tables anyway.
CREATE FUNCTION store.grantees() RETURNS TABLE (id oid, name name, is_unlimited boolean) STABLE
BEGIN ATOMIC
    SELECT grantee, held.name, EXISTS (SELECT FROM store.reader_limits WHERE role = held.name AND regex IS NULL)
    FROM pg_namespace, aclexplode(nspacl),
         LATERAL (SELECT CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END) AS held (name)
    WHERE nspname = 'lineage' AND privilege_type = 'USAGE' AND NOT has_schema_privilege(held.name, 'store', 'USAGE');
END;

-- The roles from which something is hidden.
CREATE FUNCTION store.restricted_roles() RETURNS TABLE (id oid) STABLE
BEGIN ATOMIC
    SELECT to_regrole(quote_ident(role))::oid FROM store.reader_limits WHERE regex IS NOT NULL
    UNION ALL
    SELECT g.id FROM store.grantees() g WHERE NOT is_unlimited;
END;

-- Null if the role has no limit, and empty if it has no rights. Limits pass on as privileges do, add up, and
-- overrule an unlimited grant.
CREATE FUNCTION store.limit_of(reader name) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    has_own boolean;
    regex text;
BEGIN
    SELECT bool_or(role = reader), string_agg(l.regex, '|') INTO has_own, regex FROM store.reader_limits l
    WHERE l.regex IS NOT NULL AND pg_has_role(reader, to_regrole(quote_ident(role)), 'USAGE');
    IF has_own IS NOT TRUE AND has_schema_privilege(reader, 'store', 'USAGE') THEN
        RETURN NULL;
    ELSIF regex IS NOT NULL THEN
        RETURN regex;
    ELSIF has_schema_privilege(reader, 'lineage', 'USAGE') THEN
        -- A group with no row may have had a limit. PUBLIC counts only for a role with no other grant.
        RETURN CASE WHEN coalesce((SELECT bool_and(is_unlimited) FROM store.grantees() WHERE pg_has_role(reader, id, 'USAGE') AND id <> 0),
                                  (SELECT is_unlimited FROM store.grantees() WHERE id = 0))
                    THEN NULL ELSE '' END;
    END IF;
    -- A role with no grant can come only through someone's view, and that someone may be limited.
    RETURN CASE WHEN EXISTS (SELECT FROM store.restricted_roles()) THEN '' END;
END $$;

-- Not `current_user`, which is the owner inside our functions.
CREATE FUNCTION store.reader() RETURNS name STABLE
RETURN coalesce(nullif(current_setting('role'), 'none')::name, session_user);

-- An error rather than no rows, which would pass for an all-clear.
CREATE FUNCTION store.readers_limit() RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    regex CONSTANT text := store.limit_of(store.reader());
BEGIN
    IF regex = '' THEN
        RAISE 'role "%" may read no namespace; run `ingester grant` for it', store.reader()
            USING ERRCODE = 'insufficient_privilege';
    END IF;
    RETURN regex;
END $$;

CREATE FUNCTION store.is_unlimited() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN store.readers_limit() IS NULL AND coalesce(current_setting('ingester.namespaces', true), '') = '';
END $$;

-- Whether no limit can apply to this connection, whatever role it sets. It is declared immutable so that the planner
-- drops every check, and stops a role with no rights before it looks at any statistics. What makes it false also throws
-- away the plans that relied on it: see `lineage.limit_to` and `store.limit_role`. A change of membership throws none
-- away, so once any role is limited this holds only for the owner and the workers.
CREATE FUNCTION store.never_limited() RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF store.readers_limit() IS NOT NULL OR current_setting('ingester.namespaces', true) IS NOT NULL THEN
        RETURN false;
    END IF;
    -- A plan outlives its snapshot, which must therefore know every limit. Each limit gives this row a new version.
    IF (SELECT ctid = currtid2('pg_class', ctid) FROM pg_class WHERE oid = to_regclass('store.visible_datasets')) IS NOT TRUE THEN
        RETURN false;
    END IF;
    IF NOT EXISTS (SELECT FROM store.restricted_roles()) THEN
        RETURN true;
    END IF;
    RETURN NOT EXISTS (SELECT FROM store.restricted_roles() WHERE pg_has_role(session_user, id, 'MEMBER')) AND EXISTS (
        SELECT FROM pg_namespace, aclexplode(coalesce(nspacl, acldefault('n', nspowner)))
        WHERE nspname = 'store' AND pg_get_userbyid(grantee) = session_user AND privilege_type = 'USAGE'
          AND ctid = currtid2('pg_namespace', ctid));
END $$;

-- The regular expressions that a namespace must match. A statement asks once, and hands them to each check.
CREATE FUNCTION store.limits() RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY[coalesce(current_setting('ingester.namespaces', true), ''), coalesce(store.readers_limit(), '')];
END $$;

-- It reads no table, so it is spared the settings of the other checks, which would take most of its time.
CREATE FUNCTION store.may_read(namespace text, limits text[]) RETURNS boolean LANGUAGE plpgsql STABLE COST 1.4e-45 AS $$
BEGIN
    RETURN namespace OPERATOR(pg_catalog.~) ALL (limits);
END $$;

-- Whether every one of these may be read. Null, and the id of nobody, name nothing.
CREATE FUNCTION store.may_see(job uuid, dataset uuid, other_dataset uuid, limits text[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF job <> store.nobody() THEN
        IF (SELECT namespace ~ ALL (limits) FROM store.jobs WHERE id = job) IS NOT TRUE THEN
            RETURN false;
        END IF;
    END IF;
    IF dataset <> store.nobody() THEN
        IF (SELECT namespace ~ ALL (limits) FROM store.datasets WHERE id = dataset) IS NOT TRUE THEN
            RETURN false;
        END IF;
    END IF;
    RETURN other_dataset IS NULL OR store.may_see(NULL, other_dataset, NULL, limits);
END $$;

-- A run that names several jobs merges what they all said, so it needs them all.
CREATE FUNCTION store.may_see_run(run uuid, job uuid, has_several_jobs boolean, limits text[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF job IS NULL AND run IS NOT NULL THEN
        SELECT job_id, job_conflict INTO job, has_several_jobs FROM store.runs WHERE id = run;
    END IF;
    IF job IS NULL THEN
        RETURN false;
    ELSIF has_several_jobs THEN
        RETURN (SELECT bool_and(store.may_see(job_id, NULL, NULL, limits))
                FROM (SELECT DISTINCT job_id FROM store.all_events WHERE run_id = run) e);
    END IF;
    -- As in `store.may_see`, whose settings would cost each event and run a second time.
    RETURN (SELECT namespace ~ ALL (limits) FROM store.jobs WHERE id = job) IS TRUE;
END $$;

-- A parent that has sent no event is known only by the facet that names it.
CREATE FUNCTION store.may_see_parent(parent uuid, facets jsonb, limits text[]) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF parent IS NULL THEN
        RETURN false;
    END IF;
    RETURN (store.may_see_run(parent, NULL, NULL, limits) OR NOT EXISTS (SELECT FROM store.runs WHERE id = parent))
       AND (SELECT normal ->> 'namespace' FROM store.all_facets
            WHERE store.is_winner(id, is_loose, hour, coalesce(facets ->> 'parent', facets ->> 'parentRun')) LIMIT 1) ~ ALL (limits);
END $$;

CREATE FUNCTION store.may_see_history(dataset uuid, detail jsonb, limits text[]) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN store.may_see(NULL, dataset, NULL, limits) AND (detail ->> 'namespace' ~ ALL (limits)) IS NOT FALSE;
END $$;

-- A test's name may tell what else its job reads, so it needs the job too, and its event to tell which that is.
CREATE FUNCTION store.may_see_test(dataset uuid, stamp text, limits text[]) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT store.may_see(job_id, dataset, NULL, limits) FROM store.all_events
            WHERE id = substr(stamp, 29)::uuid AND event_time = store.won_at(stamp));
END $$;

CREATE FUNCTION store.may_see_job_node(job uuid, namespace text, limits text[]) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN namespace ~ ALL (limits) AND store.may_see(job, NULL, NULL, limits);
END $$;

-- With no cost, the checks leave the plans as they would be for a reader without limits.
DO $$
DECLARE
    each regprocedure;
BEGIN
    FOR each IN SELECT oid FROM pg_proc WHERE pronamespace = 'store'::regnamespace
                                          AND (proname ^@ 'may_see' OR proname IN ('is_unlimited', 'never_limited', 'limits')) LOOP
        EXECUTE format('ALTER FUNCTION %s COST 1.4e-45 SECURITY DEFINER SET search_path = pg_catalog, pg_temp '
                       'SET enable_seqscan = off SET jit = off', each);
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION lineage.limit_to(patterns text[]) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    -- Once set, the setting exists for the life of the connection.
    IF current_setting('ingester.namespaces', true) IS NULL THEN
        EXECUTE 'DISCARD PLANS';
    END IF;
    PERFORM set_config('ingester.namespaces', store.namespace_regex(patterns), true);
END $$;
COMMENT ON FUNCTION lineage.limit_to IS 'Until the transaction ends, every view and function shows only the namespaces that match one of the patterns, in which `*` stands for any text. It is for a server that reads on behalf of its clients: it never widens what the role may read, and whoever can send SQL can undo it.';
