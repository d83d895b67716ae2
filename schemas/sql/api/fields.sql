-- The fields of datasets, the schemas that they have had, and the changes between those. All names of a dataset give the same.

CREATE VIEW store.field_lists AS
SELECT content_id, to_jsonb(array_agg(one ORDER BY position)) AS fields
FROM store.fields, LATERAL (SELECT field, type, description) AS one GROUP BY content_id;

CREATE OR REPLACE VIEW lineage.dataset_fields AS
SELECT d.namespace, d.name, f.field, f.position, f.type, f.description
FROM store.named_datasets d JOIN store.node_fields n USING (node_id) JOIN store.fields f USING (content_id);

CALL store.describe('dataset_fields', 'The fields of each dataset, the same under each of its names: the schema of the last write that did not fail, or of the last job or dataset event. Readers'' schemas count only where nobody has written one. An empty schema erases nothing, and one without types removes nothing.',
    'namespace', 'The namespace of the dataset.',
    'name', 'Any name of the dataset: as sent, an alias, or canonical.',
    'field', 'The name of the field; a dotted path if it is nested.',
    'position', 'Its place in the schema as listed, from 1. Nested fields follow their parent.',
    'type', 'Its type, as sent.',
    'description', 'The latest that this schema, or any without types, has given it.');

CREATE OR REPLACE VIEW lineage.schema_history AS
SELECT d.namespace, d.name, s.first_seen, s.last_seen, s.is_current,
       (SELECT fields FROM store.field_lists WHERE content_id = s.content_id) AS fields
FROM store.named_datasets d JOIN store.node_schemas s USING (node_id);

CALL store.describe('schema_history', 'One row for each distinct schema that a dataset has had by the rules of `dataset_fields`, under each of its names. `schema_changes` gives the differences.',
    'namespace', 'The namespace of the dataset.',
    'name', 'Any name of the dataset: as sent, an alias, or canonical.',
    'first_seen', 'When it was first written with this schema, or else read. A run counts at its last event that has the schema.',
    'last_seen', 'When it last was.',
    'is_current', 'Whether it is the one in `dataset_fields`.',
    'fields', 'An array of objects with `field`, `type` and `description`, in order.');

CREATE OR REPLACE VIEW lineage.schema_changes AS
SELECT d.namespace, d.name, c.field, c.change, c.old_type, c.new_type, c.changed_at,
       CASE WHEN (SELECT store.is_unlimited()) OR store.may_see_run(c.run_id, (SELECT store.limits())) THEN c.run_id END AS run_id
FROM store.field_changes c JOIN store.datasets d
  ON d.id = CASE WHEN (SELECT store.is_unlimited()) THEN c.node_id ELSE store.shown_as(c.node_id, (SELECT store.limits())) END;

CALL store.describe('schema_changes', 'Each field that a schema of `schema_history` added, removed or retyped. A first schema is no change, and neither is one without types, a new order, or another engine''s word for the same type.',
    'namespace', 'The namespace that goes with `name`.',
    'name', 'The canonical name of the dataset.',
    'field', 'The name of the field; a dotted path if it is nested.',
    'change', 'added, removed or retyped.',
    'old_type', 'Its type before, as sent.',
    'new_type', 'Its type after, as sent.',
    'changed_at', 'The time of the last event in which the write gave the new schema. For a run that has not ended, when that schema was first seen, but no earlier than the run.',
    'run_id', 'The run that wrote it; null for another kind of event, and for a reader''s schema.');

CREATE OR REPLACE FUNCTION lineage.column_changes(since timestamptz, max_changes integer DEFAULT NULL)
RETURNS SETOF lineage.schema_changes LANGUAGE plpgsql STABLE AS $$
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    SELECT d.namespace, d.name, c.field, c.change, c.old_type, c.new_type, c.changed_at,
           CASE WHEN limits = '{}' OR store.may_see_run(c.run_id, limits) THEN c.run_id END
    FROM store.field_changes c CROSS JOIN store.node_name(c.node_id, limits) d WHERE c.changed_at >= since
      AND NOT EXISTS (SELECT FROM store.hidden_nodes WHERE id = c.node_id)
    ORDER BY c.changed_at DESC, d.namespace COLLATE "C", d.name COLLATE "C", c.field COLLATE "C", c.change, c.run_id
    LIMIT max_changes;
END $$;
COMMENT ON FUNCTION lineage.column_changes IS 'The rows of `schema_changes` from a time on, the latest first.';
CALL store.expose('lineage.column_changes');
