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

-- A role with no rights gets an error rather than no rows, which would pass for an all-clear.
CREATE FUNCTION store.reader_regexes() RETURNS text[] LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    regex CONSTANT text := store.limit_of(store.reader());
BEGIN
    IF regex = '' THEN
        RAISE 'role "%" may read no namespace; run `ingester grant` for it, with --namespace or --all-namespaces', store.reader()
            USING ERRCODE = 'insufficient_privilege';
    END IF;
    RETURN array_remove(ARRAY[regex, nullif(current_setting('ingester.namespaces', true), '')], NULL);
END $$;

-- It is true or it raises, so it may be IMMUTABLE, which has the planner call it before it reads any statistics.
-- A plain GRANT brings no security barrier to do that.
CREATE FUNCTION store.has_rights() RETURNS boolean LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN store.reader_regexes() IS NOT NULL;
END $$;

-- The regular expressions that a namespace must match: none for a reader without limits. Ask once for each statement,
-- as `(SELECT store.limits())`.
CREATE FUNCTION store.limits() RETURNS text[] STABLE PARALLEL SAFE
RETURN CASE WHEN store.has_rights() THEN store.reader_regexes() END;

CREATE FUNCTION store.is_unlimited() RETURNS boolean STABLE PARALLEL SAFE RETURN store.limits() = '{}';

-- The one filter. In this form Postgres expects nearly every row to pass, and plans as it would without it.
CREATE FUNCTION store.may_read(namespace text, limits text[]) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN nullif(namespace ~ ALL (limits), false) IS NOT NULL;

-- A run that names several jobs merges what they all said, so it needs them all.
CREATE FUNCTION store.may_see_run(run uuid, limits text[]) RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    own record;
BEGIN
    SELECT store.may_read(j.namespace, limits) AS is_visible, r.job_conflict INTO own
    FROM store.runs r JOIN store.jobs j ON j.id = r.job_id WHERE r.id = run;
    IF own.is_visible AND own.job_conflict THEN
        RETURN NOT EXISTS (SELECT FROM store.events e JOIN store.jobs j ON j.id = e.job_id
                           WHERE e.run_id = run AND NOT store.may_read(j.namespace, limits));
    END IF;
    RETURN own.is_visible IS TRUE;
END $$;

-- What a run that has a parent calls the parent's job.
CREATE FUNCTION store.parent_job(child uuid) RETURNS TABLE (namespace text, name text) STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT job ->> 'namespace', job ->> 'name'
    FROM (SELECT body -> 'job' FROM store.run_facets WHERE run_id = child AND facet IN ('parent', 'parentRun')
          ORDER BY facet = 'parent' DESC LIMIT 1) AS sent (job);
END;

-- A run that has sent no event is known only by the namespace that its child gives for it.
CREATE FUNCTION store.may_see_parent(run uuid, child uuid, limits text[]) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF EXISTS (SELECT FROM store.runs WHERE id = run) THEN
        RETURN store.may_see_run(run, limits);
    END IF;
    RETURN (SELECT store.may_read(namespace, limits) FROM store.parent_job(child));
END $$;

-- A dataset is visible if any of its names is. Where its canonical name is hidden, one of the others stands in.
CREATE FUNCTION store.shown_as(node uuid, limits text[]) RETURNS uuid LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF (SELECT store.may_read(namespace, limits) FROM store.datasets WHERE id = node) THEN
        RETURN node;
    END IF;
    RETURN (SELECT n.dataset_id FROM store.nodes n JOIN store.datasets d ON d.id = n.dataset_id
            WHERE n.node_id = node AND store.may_read(d.namespace, limits) ORDER BY 1 LIMIT 1);
END $$;

CALL store.expose('store.reader_regexes', 'store.has_rights', 'store.may_see_run', 'store.may_see_parent', 'store.shown_as');

CREATE OR REPLACE FUNCTION lineage.limit_to(patterns text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('ingester.namespaces', store.namespace_regex(patterns), true);
END $$;
COMMENT ON FUNCTION lineage.limit_to IS 'Until the transaction ends, every view and function shows only the namespaces that match one of the patterns, in which `*` stands for any text. It is for a server that reads on behalf of its clients: it never widens what the role may read, and whoever can send SQL can undo it.';

CREATE OR REPLACE FUNCTION lineage.is_limited() RETURNS boolean STABLE RETURN NOT store.is_unlimited();
COMMENT ON FUNCTION lineage.is_limited IS 'Whether the reader is limited to some namespaces, so that an empty answer may not mean that there is nothing.';

CALL store.expose('lineage.limit_to', 'lineage.is_limited');
