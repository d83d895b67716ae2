-- Which names are one dataset. A node of the graph is a canonical name.

-- A canonical name that is not among its dataset's spellings gets a row of `datasets` under this id. No batch
-- writes such a row, so to add or remove one never waits for a batch.
CREATE FUNCTION store.coined_id(namespace text, name text) RETURNS uuid STABLE PARALLEL SAFE
RETURN left(encode(sha256('\xff'::bytea || uuid_send(store.name_id(namespace, name))), 'hex'), 32)::uuid;

CREATE FUNCTION store.node_of(dataset uuid) RETURNS TABLE (id uuid) STABLE
BEGIN ATOMIC
    SELECT coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = dataset), dataset) LIMIT 1;  -- the limit makes it one look-up
END;

-- The datasets that have this canonical name.
CREATE FUNCTION store.members(node uuid) RETURNS TABLE (id uuid) STABLE
BEGIN ATOMIC
    SELECT node WHERE NOT EXISTS (SELECT FROM store.nodes WHERE dataset_id = node)
    UNION ALL
    SELECT dataset_id FROM store.nodes WHERE node_id = node;
END;

-- The name of a whole: its only spelling, or else the normal form. The two ends of an index tell which.
CREATE FUNCTION store.label(of_whole uuid) RETURNS TABLE (node_id uuid, namespace text, name text) STABLE
BEGIN ATOMIC
    SELECT coalesce((SELECT dataset_id FROM (SELECT dataset_id, whole FROM store.spellings
                                             WHERE dataset_id = store.name_id(l.namespace, l.name) LIMIT 1) AS sent
                     WHERE whole = of_whole),
                    store.coined_id(l.namespace, l.name)), l.namespace, l.name
    FROM (SELECT CASE WHEN first.ruled_id = last.ruled_id THEN ruled_namespace ELSE normal_namespace END AS namespace,
                 CASE WHEN first.ruled_id = last.ruled_id THEN ruled_name ELSE normal_name END AS name
          FROM (SELECT * FROM store.spellings WHERE whole = of_whole ORDER BY rooted DESC, ruled_id DESC LIMIT 1) last
          CROSS JOIN LATERAL (SELECT ruled_id FROM store.spellings WHERE whole = last.whole
                              ORDER BY rooted, ruled_id LIMIT 1) first
          OFFSET 0) AS l;
END;

-- Who has a place: its least table, or else its only claimant. No row if nobody claims it, and null if several do.
CREATE FUNCTION store.holder(of_place uuid) RETURNS TABLE (whole uuid, tier integer) STABLE
BEGIN ATOMIC
    SELECT CASE WHEN first.claimant = (SELECT claimant FROM store.name_claims WHERE place = of_place AND tier = first.tier
                                       ORDER BY claimant DESC LIMIT 1) THEN first.claimant
                WHEN first.tier = 1 THEN (
                    SELECT c.claimant FROM store.name_claims c CROSS JOIN LATERAL store.label(c.claimant) l
                    WHERE c.place = of_place AND c.tier = 1
                    ORDER BY l.namespace COLLATE "C", l.name COLLATE "C" LIMIT 1) END, first.tier
    FROM (SELECT tier, claimant FROM store.name_claims WHERE place = of_place ORDER BY tier, claimant LIMIT 1) AS first;
END;

-- The whole that a key takes its canonical name from. A partition's own symlinks come before its folder's, so
-- two tables that lie in partitions of one folder stay two.
CREATE FUNCTION store.home(of_key uuid, of_whole uuid) RETURNS TABLE (whole uuid) STABLE
BEGIN ATOMIC
    SELECT coalesce((SELECT h.whole FROM store.holder(of_key) h),
                    CASE WHEN of_key <> of_whole THEN (SELECT h.whole FROM store.holder(of_whole) h) END, of_whole);
END;

-- The nodes that a name stands for, however it is spelled: its own, and those of the datasets that have it as an
-- alias. A path that events name keeps to itself when several tables claim it.
CREATE FUNCTION store.nodes_named(namespace text, name text) RETURNS uuid[] LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    sent CONSTANT store.sent_name := (store.name_id(namespace, name), namespace, name);
    coined CONSTANT uuid[] := ARRAY(SELECT id FROM store.datasets WHERE id = store.coined_id(sent.namespace, sent.name));
    limits CONSTANT text[] := store.limits();
    spelled store.spellings;
BEGIN
    IF NOT store.may_read(namespace, limits) THEN
        RETURN '{}';
    END IF;
    SELECT * INTO spelled FROM store.spellings WHERE dataset_id = sent.id;
    IF NOT FOUND THEN
        spelled := (store.spell(store.rules_in_force(), ARRAY[sent]))[1];
    END IF;
    IF coined <> '{}' AND spelled.ruled_id <> sent.id THEN
        RETURN coined;  -- a canonical name means its dataset, even if a rule would change it again
    END IF;
    RETURN ARRAY(
        SELECT unnest(coined)
        UNION
        SELECT l.node_id FROM store.home(spelled.key, spelled.whole) h CROSS JOIN LATERAL store.label(h.whole) l
        WHERE limits = '{}' OR store.shown_as(l.node_id, limits) IS NOT NULL
        UNION
        SELECT node.id
        FROM store.spellings s
        JOIN store.aliases a ON a.alias_id = s.dataset_id
        JOIN store.datasets owner ON owner.id = a.dataset_id AND store.may_read(owner.namespace, limits)
        CROSS JOIN store.node_of(a.dataset_id) AS node
        WHERE s.key = spelled.key AND (a.type <> 'LOCATION' OR (
            SELECT true FROM store.spellings other
            WHERE other.whole = spelled.whole
              AND (SELECT first_seen FROM store.datasets WHERE id = other.dataset_id) IS NOT NULL LIMIT 1) IS NULL)
        ORDER BY 1);
END $$;

-- The one node that a name stands for. Most names were sent, and are their own, which is quick to tell.
CREATE FUNCTION store.node_named(namespace text, name text, limits text[]) RETURNS TABLE (id uuid) STABLE
BEGIN ATOMIC
    SELECT coalesce((SELECT d.id FROM store.datasets d
                     WHERE d.id = store.name_id(node_named.namespace, node_named.name) AND d.first_seen IS NOT NULL
                       AND store.may_read(d.namespace, limits) AND (SELECT true FROM store.nodes WHERE dataset_id = d.id) IS NULL),
                    (SELECT node FROM unnest(store.nodes_named(namespace, name)) AS node  -- a canonical name may be another's alias
                     ORDER BY node IN (store.name_id(namespace, name), store.coined_id(namespace, name)) DESC, node LIMIT 1)) LIMIT 1;
END;

-- Whether letter case makes no difference to the names of this node's fields.
CREATE FUNCTION store.ignores_case(node uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT s.names = 'folded' AND NOT EXISTS (SELECT FROM store.case_sensitive_nodes WHERE node_id = node)
                     FROM store.datasets d CROSS JOIN LATERAL store.system_of(d.namespace) s WHERE d.id = node), false);
END $$;

CREATE OR REPLACE VIEW lineage.dataset_aliases AS
SELECT d.namespace, d.name, other.namespace AS alias_namespace, other.name AS alias_name, a.type
FROM store.aliases a
JOIN store.visible_datasets d ON d.id = a.dataset_id
JOIN store.visible_datasets other ON other.id = a.alias_id;

CALL store.describe('dataset_aliases', 'Every other name that a `symlinks` facet has ever given a dataset.',
    'namespace', 'The namespace of the dataset.',
    'name', 'The name of the dataset.',
    'alias_namespace', 'The namespace of the alias.',
    'alias_name', 'The alias.',
    'type', 'TABLE or LOCATION, or whatever else was sent.');
