-- What takes names away from a dataset: new rules, a prune, or deriving everything afresh.

-- Mends the mapping after spellings or aliases have gone or changed. `touched` has the key and the whole of
-- every name concerned, as they were and as they are.
CREATE FUNCTION store.resettle(touched uuid[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids CONSTANT uuid[] := ARRAY(SELECT dataset_id FROM store.spellings WHERE whole = ANY (touched));
    keys CONSTANT uuid[] := ARRAY(SELECT unnest(touched) UNION SELECT key FROM store.spellings WHERE dataset_id = ANY (ids));
    places uuid[];
    owners uuid[];
BEGIN
    DELETE FROM store.name_claims WHERE place = ANY (keys);
    WITH gone AS (DELETE FROM store.name_claims WHERE source = ANY (keys) RETURNING place, tier)
    SELECT coalesce(array_agg(place), '{}'), coalesce(array_agg(place) FILTER (WHERE tier = 1), '{}')
    INTO places, owners FROM gone;
    places := places || store.stake_claims(ARRAY(SELECT a FROM store.aliases a WHERE dataset_id = ANY (ids)
                                                 UNION
                                                 SELECT a FROM store.aliases a WHERE alias_id = ANY (ids)), owners);
    -- A location keeps its holder when the owner's table only changes its name.
    places := places || ARRAY(SELECT place FROM store.name_claims WHERE source = ANY (owners) AND tier > 1);
    PERFORM store.enqueue('backlog', name_ids => ARRAY(SELECT DISTINCT unnest(ids || store.settle(ids, places))));
END $$;

-- The names that were sent. The other rows of `datasets` are coined.
CREATE VIEW store.sent_datasets AS
SELECT id, namespace, name FROM store.datasets WHERE first_seen IS NOT NULL OR id = store.name_id(namespace, name);

-- Stores those of these spellings that differ, and mends the mapping.
CREATE FUNCTION store.respell(spelled store.spellings[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    touched uuid[];
    nodes uuid[];
BEGIN
    WITH changed AS MATERIALIZED (
        SELECT new, old FROM unnest(spelled) new
        LEFT JOIN LATERAL (SELECT s AS old FROM store.spellings s WHERE dataset_id = new.dataset_id OFFSET 0) AS kept ON true
        WHERE CASE WHEN new::store.spellings IS DISTINCT FROM old
                   THEN (SELECT true FROM store.datasets WHERE id = new.dataset_id) END  -- not pruned meanwhile
    ), written AS (
        INSERT INTO store.spellings SELECT (new).* FROM changed
        ON CONFLICT (dataset_id) DO UPDATE SET
            key = excluded.key, whole = excluded.whole, ruled_id = excluded.ruled_id, rule = excluded.rule,
            rooted = excluded.rooted, temporary = excluded.temporary, case_sensitive = excluded.case_sensitive,
            ruled_namespace = excluded.ruled_namespace, ruled_name = excluded.ruled_name,
            normal_namespace = excluded.normal_namespace, normal_name = excluded.normal_name
    )
    SELECT ARRAY(SELECT DISTINCT id FROM changed, unnest(ARRAY[(old).key, (old).whole, (new).whole]) AS id WHERE id IS NOT NULL),
           ARRAY(SELECT coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = (old).dataset_id), (old).dataset_id)
                 FROM changed WHERE (old).temporary OR (old).case_sensitive)
    INTO touched, nodes;
    PERFORM store.resettle(touched);
    PERFORM store.review_nodes(nodes);
    PERFORM store.enqueue('backlog', name_ids => nodes);
END $$;

-- Derives the whole mapping from `datasets`, `jobs`, `aliases` and the rules in force.
CREATE PROCEDURE store.rename_all() LANGUAGE plpgsql SET jit = off SET work_mem = '64MB' AS $$
BEGIN
    PERFORM store.lock_catalog();
    DELETE FROM store.spellings;
    DELETE FROM store.name_claims;
    DELETE FROM store.nodes;
    DELETE FROM store.temporary_nodes;
    DELETE FROM store.case_sensitive_nodes;
    DELETE FROM store.job_nodes;
    DELETE FROM store.datasets WHERE first_seen IS NULL AND id = store.coined_id(namespace, name);
    PERFORM store.respell(store.spell(store.rules_in_force(), ARRAY(
        SELECT (id, namespace, name)::store.sent_name FROM store.datasets)));
    INSERT INTO store.job_nodes
    SELECT * FROM store.ruled_jobs(store.rules_in_force(), ARRAY(SELECT (id, namespace, name)::store.sent_name FROM store.jobs));
END $$;

-- Call it after deleting these rows of `datasets` and `jobs`, and their aliases. `dataset_ids` may also hold datasets
-- that remain, and must hold both ends of every alias that went.
CREATE FUNCTION store.forget_names(dataset_ids uuid[], job_ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    touched uuid[];
    gone uuid[];
    nodes uuid[];
BEGIN
    PERFORM store.lock_catalog();
    DELETE FROM store.job_nodes n
    WHERE job_id = ANY (job_ids) AND (SELECT true FROM store.jobs WHERE id = n.job_id) IS NULL;

    touched := ARRAY(SELECT DISTINCT unnest(ARRAY[key, whole]) FROM store.spellings WHERE dataset_id = ANY (dataset_ids));
    gone := ARRAY(SELECT id FROM unnest(dataset_ids) AS each (id)
                  WHERE (SELECT true FROM store.datasets d WHERE d.id = each.id) IS NULL);
    nodes := gone || ARRAY(SELECT node_id FROM store.nodes WHERE dataset_id = ANY (gone));
    DELETE FROM store.spellings WHERE dataset_id = ANY (gone);
    DELETE FROM store.nodes WHERE dataset_id = ANY (gone);
    PERFORM store.resettle(touched);
    PERFORM store.review_nodes(nodes);
    PERFORM store.enqueue('backlog', job_ids => job_ids, name_ids => nodes, dataset_ids => gone);
END $$;

-- Each dataset or job that goes by another name than its own, with that name.
CREATE TYPE store.naming AS (kind text, id uuid, node_id uuid, namespace text, name text);
CREATE VIEW store.namings AS
SELECT 'dataset' AS kind, n.dataset_id AS id, n.node_id, d.namespace, d.name
FROM store.nodes n JOIN store.datasets d ON d.id = n.node_id
UNION ALL
SELECT 'job', job_id, node_id, namespace, name FROM store.job_nodes;

-- Each distinct [kind, old namespace, old name, new namespace, new name] since `before`. A node that gained or lost
-- members and kept others is given as a move to itself.
CREATE FUNCTION store.moves_since(before store.naming[]) RETURNS jsonb STABLE
BEGIN ATOMIC
    WITH moved AS MATERIALIZED (
        SELECT kind, id, coalesce(old.node_id, id) AS old_id, coalesce(new.node_id, id) AS new_id,
               coalesce(old.namespace, own.namespace) AS old_namespace, coalesce(old.name, own.name) AS old_name,
               coalesce(new.namespace, own.namespace) AS new_namespace, coalesce(new.name, own.name) AS new_name
        FROM unnest(before) old FULL JOIN store.namings new USING (kind, id)
        CROSS JOIN LATERAL (SELECT namespace, name FROM store.datasets d WHERE kind = 'dataset' AND d.id = coalesce(old.id, new.id)
                            UNION ALL
                            SELECT namespace, name FROM store.jobs j WHERE kind = 'job' AND j.id = coalesce(old.id, new.id)
                            OFFSET 0) own
        WHERE old.node_id IS DISTINCT FROM new.node_id
    ), involved AS (
        SELECT kind, old_id AS node, old_namespace AS namespace, old_name AS name, 0 AS arrivals FROM moved
        UNION ALL
        SELECT kind, new_id, new_namespace, new_name, 1 FROM moved
    )
    SELECT coalesce(jsonb_agg(move), '[]') FROM (
        SELECT jsonb_build_array(kind, old_namespace, old_name, new_namespace, new_name) AS move FROM moved
        UNION
        SELECT jsonb_build_array(kind, namespace, name, namespace, name) FROM involved
        GROUP BY kind, node, namespace, name
        HAVING sum(arrivals) < CASE kind
            WHEN 'dataset' THEN (SELECT count(*) FROM store.members(node) m
                                 WHERE (SELECT true FROM store.spellings WHERE dataset_id = m.id))
            ELSE (SELECT count(*) FROM store.job_nodes WHERE node_id = node)
               + (SELECT count(*) FROM store.jobs WHERE id = node
                                                    AND NOT EXISTS (SELECT FROM store.job_nodes WHERE job_id = node)) END
    ) AS each;
END;

CREATE FUNCTION store.temporary_names() RETURNS jsonb STABLE
RETURN (SELECT coalesce(jsonb_agg(jsonb_build_array(namespace, name)), '[]')
        FROM store.temporary_nodes t JOIN store.datasets d ON d.id = t.node_id);

-- Puts these rules in force for all history, and reports what that changed. It is one statement, so it happens
-- whole or not at all. Patterns are matched before the projector is kept waiting.
CREATE FUNCTION store.apply_name_rules(rules store.name_rules[], dry_run boolean) RETURNS jsonb LANGUAGE plpgsql
SET jit = off SET work_mem = '64MB' AS $$
DECLARE
    known_datasets CONSTANT store.sent_name[] := ARRAY(SELECT (id, namespace, name)::store.sent_name FROM store.sent_datasets);
    known_jobs CONSTANT store.sent_name[] := ARRAY(SELECT (id, namespace, name)::store.sent_name FROM store.jobs);
    spelled store.spellings[] := store.spell(rules, known_datasets);
    renamed_jobs store.job_nodes[] := ARRAY(SELECT j FROM store.ruled_jobs(rules, known_jobs) j);
    before store.naming[];
    hidden jsonb;
    report jsonb;
BEGIN
    BEGIN
        PERFORM store.lock_catalog();
        spelled := spelled || store.spell(rules, ARRAY(
            SELECT (id, namespace, name)::store.sent_name FROM store.datasets
            WHERE id = ANY (ARRAY(SELECT dataset_id FROM store.spellings EXCEPT SELECT id FROM unnest(known_datasets)))));
        renamed_jobs := renamed_jobs || ARRAY(SELECT j FROM store.ruled_jobs(rules, ARRAY(
            SELECT (id, namespace, name)::store.sent_name FROM store.jobs
            WHERE id = ANY (ARRAY(SELECT id FROM store.jobs EXCEPT SELECT id FROM unnest(known_jobs))))) j);
        before := ARRAY(SELECT (kind, id, node_id, namespace, name)::store.naming FROM store.namings);
        hidden := store.temporary_names();

        DELETE FROM store.name_rules;
        INSERT INTO store.name_rules SELECT * FROM unnest(rules);
        PERFORM store.respell(spelled);
        DELETE FROM store.job_nodes
        WHERE job_id = ANY (ARRAY(SELECT job_id FROM (TABLE store.job_nodes EXCEPT SELECT * FROM unnest(renamed_jobs)) AS old));
        INSERT INTO store.job_nodes
        SELECT * FROM (SELECT * FROM unnest(renamed_jobs) EXCEPT TABLE store.job_nodes) AS new
        WHERE (SELECT true FROM store.jobs WHERE id = new.job_id);
        PERFORM store.enqueue('backlog', job_ids => ARRAY(
            SELECT id FROM unnest(before) WHERE kind = 'job' UNION SELECT job_id FROM store.job_nodes));

        report := jsonb_build_object(
            'moves', store.moves_since(before), 'was_temporary', hidden, 'is_temporary', store.temporary_names());
        IF dry_run THEN
            RAISE USING ERRCODE = 'LI017';
        END IF;
    EXCEPTION WHEN SQLSTATE 'LI017' THEN
        NULL;  -- undoes the block, and lets go of its locks at once
    END;
    RETURN report;
END $$;
