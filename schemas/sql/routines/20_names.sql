-- Which names are one dataset. A node of the graph is a canonical name.

-- The datasets that have this canonical name.
CREATE FUNCTION store.members(node uuid) RETURNS TABLE (id uuid) STABLE
BEGIN ATOMIC
    SELECT node WHERE NOT EXISTS (SELECT FROM store.nodes WHERE dataset_id = node)
    UNION ALL
    SELECT dataset_id FROM store.nodes WHERE node_id = node;
END;

-- The nodes that a name stands for: its own, and those of the datasets that have it as an alias. A path that
-- events name keeps to itself when several tables claim it.
CREATE FUNCTION store.nodes_named(namespace text, name text) RETURNS uuid[] STABLE
RETURN (SELECT ARRAY(
    SELECT DISTINCT coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = named.id), named.id)
    FROM (SELECT id FROM store.datasets WHERE id = dataset
          UNION ALL
          SELECT dataset_id FROM store.aliases
          WHERE alias_id = dataset
            AND (type <> 'LOCATION' OR (SELECT first_seen FROM store.datasets WHERE id = dataset) IS NULL)) AS named)
    FROM store.name_id(namespace, name) AS dataset);

-- Whether letter case makes no difference to the names of this node's fields.
CREATE FUNCTION store.ignores_case(node uuid) RETURNS boolean STABLE
RETURN (SELECT namespace ~* '^(postgres|postgresql|snowflake)://' FROM store.datasets WHERE id = node);

CREATE OR REPLACE VIEW lineage.dataset_aliases AS
SELECT d.namespace, d.name, other.namespace AS alias_namespace, other.name AS alias_name, a.type
FROM store.aliases a
JOIN store.datasets d ON d.id = a.dataset_id
JOIN store.datasets other ON other.id = a.alias_id;

CALL store.describe('dataset_aliases', 'Every other name that a `symlinks` facet has ever given a dataset.',
    'namespace', 'The namespace of the dataset.',
    'name', 'The name of the dataset.',
    'alias_namespace', 'The namespace of the alias.',
    'alias_name', 'The alias.',
    'type', 'TABLE or LOCATION, or whatever else was sent.');
