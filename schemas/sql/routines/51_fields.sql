-- The fields of datasets, and how they changed.

CREATE OR REPLACE VIEW lineage.dataset_fields AS
SELECT d.namespace, d.name, f.field, f.position, f.type, f.description
FROM store.datasets d
JOIN store.facets winner ON winner.id = d.schema_id
JOIN store.fields f ON f.content_id = winner.fields_id;

CALL store.describe('dataset_fields', 'The fields of each dataset, from its latest `schema` facet.',
    'namespace', 'The namespace of the dataset.',
    'name', 'The name of the dataset.',
    'field', 'The name of the field; a dotted path if it is nested.',
    'position', 'Its place in the schema as listed, from 1. Nested fields follow their parent.',
    'type', 'Its type, as sent.',
    'description', 'Its description, as sent.');

CREATE OR REPLACE VIEW lineage.schema_history AS
SELECT d.namespace, d.name, n.first_seen, n.last_seen,
       coalesce(n.content_id = winner.fields_id, false) AS is_current,
       (SELECT coalesce(jsonb_agg(jsonb_build_object('field', field, 'type', type, 'description', description)
                                  ORDER BY position), '[]')
        FROM store.fields WHERE content_id = n.content_id) AS fields
FROM store.facet_history n
JOIN store.datasets d ON d.id = n.dataset_id
LEFT JOIN store.facets winner ON winner.id = d.schema_id
WHERE n.facet = 'schema';

CALL store.describe('schema_history', 'One row for each distinct schema that a dataset has had.',
    'namespace', 'The namespace of the dataset.',
    'name', 'The name of the dataset.',
    'first_seen', 'The time of the earliest event with this schema.',
    'last_seen', 'The time of the latest.',
    'is_current', 'Whether it is the one in `dataset_fields`.',
    'fields', 'An array of objects with `field`, `type` and `description`, in order.');

-- The names of a node's fields.
CREATE FUNCTION store.field_names(node uuid) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT field FROM store.fields WHERE content_id = (
            SELECT (SELECT fields_id FROM store.facets WHERE id = d.schema_id)
            FROM store.members(node) m
            CROSS JOIN LATERAL (SELECT schema_id, facets ->> 'schema' AS winner FROM store.datasets WHERE id = m.id OFFSET 0) d
            WHERE winner IS NOT NULL ORDER BY winner COLLATE "C" DESC LIMIT 1));
END $$;
