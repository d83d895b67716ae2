-- The step of the projector that keeps canonical names. Its work grows with the names whose node changes, not with how
-- many names a dataset has. Whoever changes the mapping holds `catalog_lock`.

CREATE TYPE store.id_pair AS (id uuid, other uuid);

-- Brings up to date what is kept for each of these nodes, after members have left it or changed their rule.
CREATE FUNCTION store.review_nodes(nodes uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM store.temporary_nodes t
    WHERE node_id = ANY (nodes) AND (SELECT true FROM store.members(t.node_id) m
                                     WHERE (SELECT temporary FROM store.spellings WHERE dataset_id = m.id) LIMIT 1) IS NULL;
    DELETE FROM store.case_sensitive_nodes c
    WHERE node_id = ANY (nodes) AND (SELECT true FROM store.members(c.node_id) m
                                     WHERE (SELECT case_sensitive FROM store.spellings WHERE dataset_id = m.id) LIMIT 1) IS NULL;
    DELETE FROM store.datasets d
    WHERE id = ANY (nodes) AND first_seen IS NULL AND id = store.coined_id(namespace, name)
      AND (SELECT true FROM store.nodes WHERE node_id = d.id LIMIT 1) IS NULL;
END $$;

-- Works out afresh the nodes of these datasets, and of all that have one of `places` as key or whole. Returns the
-- datasets that moved and the nodes that they left.
CREATE FUNCTION store.settle(ids uuid[], places uuid[]) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    left_behind uuid[];
BEGIN
    WITH unsettled AS (
        SELECT dataset_id, key, whole, temporary, case_sensitive FROM store.spellings WHERE dataset_id = ANY (ids)
        UNION
        SELECT dataset_id, key, whole, temporary, case_sensitive FROM store.spellings WHERE whole = ANY (places)
        UNION
        SELECT dataset_id, key, whole, temporary, case_sensitive FROM store.spellings WHERE key = ANY (places)
    ), settled AS MATERIALIZED (
        SELECT l.*, homed.members, homed.temporary, homed.case_sensitive
        FROM (SELECT h.whole, array_agg(u.dataset_id) AS members, bool_or(u.temporary) AS temporary,
                     bool_or(u.case_sensitive) AS case_sensitive
              FROM unsettled u CROSS JOIN LATERAL store.home(u.key, u.whole) h GROUP BY h.whole) AS homed
        CROSS JOIN LATERAL store.label(homed.whole) l
    ), moved AS MATERIALIZED (
        SELECT * FROM (SELECT m.id, s.node_id, coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = m.id), m.id) AS was
                       FROM settled s CROSS JOIN unnest(s.members) AS m (id) OFFSET 0) AS each
        WHERE node_id <> was
    ), coined AS (
        INSERT INTO store.datasets (id, namespace, name, facets)
        SELECT node_id, namespace, name, '{}' FROM settled s
        WHERE (SELECT true FROM store.datasets WHERE id = s.node_id) IS NULL
        ON CONFLICT DO NOTHING
    ), parted AS (
        DELETE FROM store.nodes WHERE dataset_id = ANY (ARRAY(SELECT id FROM moved WHERE id = node_id))
    ), joined AS (
        INSERT INTO store.nodes (dataset_id, node_id) SELECT id, node_id FROM moved WHERE id <> node_id
        ON CONFLICT (dataset_id) DO UPDATE SET node_id = excluded.node_id
    ), hidden AS (
        INSERT INTO store.temporary_nodes SELECT node_id FROM settled WHERE temporary ON CONFLICT DO NOTHING
    ), cased AS (
        INSERT INTO store.case_sensitive_nodes SELECT node_id FROM settled WHERE case_sensitive ON CONFLICT DO NOTHING
    )
    SELECT array_agg(id), array_agg(DISTINCT was) INTO ids, left_behind FROM moved;
    IF left_behind IS NOT NULL THEN
        PERFORM store.review_nodes(left_behind);
    END IF;
    RETURN coalesce(ids || left_behind, '{}');
END $$;

-- What a key stands for when it claims a location: its table, or else its whole.
CREATE FUNCTION store.claimant(of_key uuid) RETURNS TABLE (whole uuid) STABLE
BEGIN ATOMIC
    SELECT coalesce((SELECT h.whole FROM store.holder(of_key) h WHERE h.tier = 1),
                    (SELECT s.whole FROM store.spellings s WHERE s.key = of_key LIMIT 1)) OFFSET 0;
END;

-- Adds the claims that these aliases make. `owners` are keys whose least table may have changed in another way.
-- Returns the places that have another holder now.
CREATE FUNCTION store.stake_claims(links store.aliases[], owners uuid[]) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    fresh CONSTANT store.name_claims[] := ARRAY(
        SELECT DISTINCT (c.place, c.source, c.source, c.tier)::store.name_claims
        FROM unnest(links) link
        CROSS JOIN LATERAL (SELECT key, whole FROM store.spellings WHERE dataset_id = link.dataset_id OFFSET 0) owner
        CROSS JOIN LATERAL (SELECT key, whole FROM store.spellings WHERE dataset_id = link.alias_id OFFSET 0) other
        CROSS JOIN LATERAL (VALUES
            (link.type = 'TABLE', owner.key, other.whole, 1),
            (link.type = 'TABLE' AND owner.key <> owner.whole, owner.whole, owner.key, 3),
            (link.type = 'LOCATION', other.key, owner.key, 2),
            (link.type = 'LOCATION' AND other.key <> other.whole, other.whole, owner.key, 3)) AS c (holds, place, source, tier)
        WHERE CASE WHEN c.holds THEN NOT EXISTS (
            SELECT FROM store.name_claims WHERE (source, tier, place) = (c.source, c.tier, c.place)) END);
    sources CONSTANT uuid[] := owners || ARRAY(SELECT place FROM unnest(fresh) WHERE tier = 1);
    stale CONSTANT store.name_claims[] := ARRAY(SELECT c FROM store.name_claims c WHERE source = ANY (sources) AND tier > 1);
    before CONSTANT store.id_pair[] := ARRAY(
        SELECT (place, (SELECT h.whole FROM store.holder(place) h))::store.id_pair
        FROM (SELECT DISTINCT place FROM unnest(fresh || stale)) AS touched);
BEGIN
    INSERT INTO store.name_claims SELECT * FROM unnest(fresh) WHERE tier = 1;
    INSERT INTO store.name_claims AS c (place, source, claimant, tier)
    SELECT place, source, (SELECT whole FROM store.claimant(source)), tier FROM unnest(fresh || stale) WHERE tier > 1
    ON CONFLICT (source, tier, place) DO UPDATE SET claimant = excluded.claimant WHERE c.claimant <> excluded.claimant;
    RETURN owners || ARRAY(
        SELECT b.id FROM unnest(before) b WHERE b.other IS DISTINCT FROM (SELECT h.whole FROM store.holder(b.id) h));
END $$;

CREATE FUNCTION store.add_names(spelled store.spellings[], links store.aliases[]) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    labels CONSTANT store.id_pair[] := ARRAY(
        SELECT (whole, l.node_id)::store.id_pair
        FROM (SELECT DISTINCT whole FROM unnest(spelled)) AS each CROSS JOIN LATERAL store.label(whole) l);
    -- Most names are alone, and are their own node with no more ado.
    ids uuid[] := ARRAY(
        SELECT unnest(array_agg(dataset_id)) FROM unnest(spelled) GROUP BY whole
        HAVING count(*) > 1 OR bool_or(rule IS NOT NULL OR case_sensitive) OR whole IN (SELECT id FROM unnest(labels)));
    places uuid[] := '{}';
    outdated store.id_pair[];
BEGIN
    INSERT INTO store.spellings SELECT * FROM unnest(spelled);
    IF labels <> '{}' THEN
        outdated := ARRAY(SELECT was FROM unnest(labels) was CROSS JOIN LATERAL store.label(was.id) l
                          WHERE l.node_id <> was.other);
        ids := ids || ARRAY(SELECT m.id FROM unnest(outdated) was CROSS JOIN LATERAL store.members(was.other) m);
        places := ARRAY(SELECT place FROM store.name_claims
                        WHERE source = ANY (ARRAY(SELECT id FROM unnest(outdated))) AND tier = 1);
    END IF;
    IF links <> '{}' OR places <> '{}' THEN
        places := store.stake_claims(links, places);
    END IF;
    RETURN CASE WHEN ids <> '{}' OR places <> '{}' THEN store.settle(ids, places) ELSE '{}' END;
END $$;

CREATE FUNCTION store.ruled_jobs(rules store.name_rules[], jobs store.sent_name[]) RETURNS SETOF store.job_nodes STABLE
BEGIN ATOMIC
    SELECT id, store.name_id(namespace, name), namespace, name FROM store.ruled(rules, 'job', jobs)
    WHERE id <> store.name_id(namespace, name);
END;

-- Takes datasets that may be new, or have new symlinks. Returns what `store.settle` does.
CREATE FUNCTION store.name_new(dataset_ids uuid[]) RETURNS uuid[] LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    links CONSTANT store.aliases[] := ARRAY(SELECT a FROM store.aliases a WHERE dataset_id = ANY (dataset_ids));
    names CONSTANT store.sent_name[] := ARRAY(
        SELECT (id, namespace, name)::store.sent_name FROM store.sent_datasets d
        WHERE id = ANY (dataset_ids || ARRAY(SELECT alias_id FROM unnest(links)))
          AND (SELECT true FROM store.spellings WHERE dataset_id = d.id) IS NULL);
BEGIN
    RETURN CASE WHEN names = '{}' AND links = '{}' THEN '{}' ELSE store.add_names(store.spell(store.rules_in_force(), names), links) END;
END $$;
