-- The step of a batch that keeps canonical names.

CREATE FUNCTION store.least_table(dataset uuid) RETURNS uuid STABLE
RETURN (SELECT a.alias_id
        FROM store.aliases a
        CROSS JOIN LATERAL (SELECT namespace, name FROM store.datasets WHERE id = a.alias_id LIMIT 1) d
        WHERE a.dataset_id = dataset AND a.type = 'TABLE'
        ORDER BY d.namespace COLLATE "C", d.name COLLATE "C" LIMIT 1);

-- Works out the canonical names of these datasets afresh. Call it after any change to `aliases`, for both ends.
CREATE FUNCTION store.name_nodes(datasets uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM store.nodes WHERE dataset_id = ANY (datasets);
    INSERT INTO store.nodes (dataset_id, node_id)
    SELECT d.id, named.node_id
    FROM (SELECT DISTINCT unnest(datasets)) AS d (id)
    CROSS JOIN LATERAL (
        SELECT coalesce(store.least_table(d.id), CASE WHEN cardinality(tables) = 1 THEN tables[1] END) AS node_id
        FROM (SELECT array_agg(DISTINCT coalesce(store.least_table(dataset_id), dataset_id)) AS tables
              FROM store.aliases WHERE alias_id = d.id AND type = 'LOCATION') AS claims
        OFFSET 0
    ) AS named
    WHERE named.node_id <> d.id;
END $$;

-- A canonical name depends on other datasets' aliases, so workers take turns. That lock is the last that a
-- batch takes, and only a batch with a symlink that is new to its dataset takes it.
CREATE FUNCTION store.name_new(dataset_ids uuid[], job_ids uuid[], notes store.history_change[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    owners uuid[] := ARRAY(SELECT DISTINCT dataset_id FROM unnest(notes), store.content_rows(facet_id, 'aliases'));
BEGIN
    IF owners = '{}' THEN
        RETURN;
    END IF;
    LOCK store.alias_lock IN EXCLUSIVE MODE;
    INSERT INTO store.aliases (dataset_id, alias_id, type_key, type)
    SELECT dataset_id, (item ->> 0)::uuid, hashtextextended(item ->> 1, 0), item ->> 1
    FROM unnest(notes) CROSS JOIN store.content_rows(facet_id, 'aliases')
    ON CONFLICT DO NOTHING;
    PERFORM store.name_nodes(
        owners || ARRAY(SELECT alias_id FROM store.aliases WHERE dataset_id = ANY (owners) AND type = 'LOCATION'));
END $$;
