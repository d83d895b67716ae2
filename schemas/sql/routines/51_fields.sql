-- The fields of datasets, and the schemas that they have had. All names of a dataset give the same.

CREATE FUNCTION store.fields_of(content uuid) RETURNS TABLE (fields jsonb) STABLE
BEGIN ATOMIC
    SELECT jsonb_agg(jsonb_build_object('field', field, 'type', type, 'description', description) ORDER BY position)
    FROM store.fields WHERE content_id = content;
END;

-- The current schema, with what those without types add: descriptions, and columns too unless a writer has listed all.
CREATE FUNCTION store.merged_fields(sent store.sent_schema[], accepted store.accepted_schema[], ignores_case boolean)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    base CONSTANT store.accepted_schema := accepted[1];
    notes jsonb;
BEGIN
    SELECT jsonb_object_agg(key, description) INTO notes
    FROM (SELECT DISTINCT ON (1) store.field_name_key(f.field, ignores_case) AS key, f.description
          FROM (SELECT content_id, max(last_at) AS at FROM unnest(sent) WHERE NOT has_types GROUP BY 1
                UNION ALL
                SELECT base.content_id, base.last_at) s
          CROSS JOIN LATERAL (SELECT * FROM store.fields WHERE content_id = s.content_id AND description <> '' OFFSET 0) f
          ORDER BY 1, s.at DESC, f.description COLLATE "C") AS latest;
    RETURN (
        SELECT jsonb_agg(jsonb_build_object('field', field, 'type', type,
                                            'description', coalesce(notes ->> key, description)) ORDER BY place, position)
        FROM (SELECT a.place, f.*, key, min(a.place) OVER (PARTITION BY key) AS first_place
              FROM unnest(accepted) a
              CROSS JOIN LATERAL (SELECT * FROM store.fields WHERE content_id = a.content_id OFFSET 0) f
              CROSS JOIN store.field_name_key(f.field, ignores_case) AS key
              WHERE a.place = 1 OR NOT (a.has_types OR (base.has_types AND base.is_written))) AS listed
        WHERE place = first_place);
END $$;

-- The usual case, in a few look-ups: one name, and one schema that has types and counts. A graph asks for hundreds.
CREATE FUNCTION store.only_schema(node uuid) RETURNS TABLE (fields jsonb) STABLE
BEGIN ATOMIC
    SELECT (SELECT fields FROM store.fields_of(h.content_id))
    FROM (SELECT * FROM store.facet_history WHERE dataset_id = node AND facet = 'schema' LIMIT 1) h
    WHERE NOT EXISTS (SELECT FROM store.facet_history WHERE dataset_id = node AND facet = 'schema' OFFSET 1)
      AND NOT EXISTS (SELECT FROM store.nodes WHERE node_id = node)
      AND NOT EXISTS (SELECT FROM store.nodes WHERE dataset_id = node)
      AND (SELECT NOT deleted FROM store.facets WHERE id = (SELECT schema_id FROM store.datasets WHERE id = node))
      AND (SELECT true FROM store.fields WHERE content_id = h.content_id AND type <> '' LIMIT 1)
      AND (h.first_read IS NOT NULL OR (SELECT true FROM store.last_write_of(h.id, 'infinity')));
END;

-- An array of objects with `field`, `type` and `description`.
CREATE FUNCTION store.node_fields(node uuid) RETURNS jsonb LANGUAGE plpgsql STABLE COST 10000 AS $$
DECLARE
    answer jsonb := store.recall('fields', node);
    sent store.sent_schema[];
    accepted store.accepted_schema[];
BEGIN
    IF answer IS NULL THEN
        answer := (SELECT fields FROM store.only_schema(node));
    END IF;
    IF answer IS NOT NULL THEN
        RETURN answer;
    END IF;
    sent := store.sent_schemas(node, 10);
    IF sent = '{}' OR store.is_schema_deleted(node) THEN
        answer := '[]';
    ELSIF cardinality(sent) = 1 THEN
        answer := (SELECT fields FROM store.fields_of(sent[1].content_id));
    ELSIF (SELECT bool_and(has_types) FROM unnest(sent)) THEN
        accepted := store.accepted_schemas(sent, node);
        answer := (SELECT fields FROM store.fields_of(accepted[1].content_id));
    ELSE
        answer := store.merged_fields(sent, store.accepted_schemas(sent, node), store.ignores_case(node));
    END IF;
    IF store.is_crowded(node) THEN
        PERFORM store.remember('fields', node, answer::text);
    END IF;
    RETURN answer;
END $$;

CREATE FUNCTION store.field_names(node uuid) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT each ->> 'field' FROM jsonb_array_elements(store.node_fields(node)) AS each);
END $$;

-- The rows of `schema_history`, as an array of objects.
CREATE FUNCTION store.node_schemas(node uuid) RETURNS jsonb LANGUAGE plpgsql STABLE COST 10000 AS $$
DECLARE
    answer jsonb := store.recall('history', node);
BEGIN
    IF answer IS NOT NULL THEN
        RETURN answer;
    END IF;
    SELECT coalesce(jsonb_agg(jsonb_build_object(
               'first_seen', first_at, 'last_seen', last_at, 'content_id', content_id,
               'is_current', place = 1 AND NOT store.is_schema_deleted(node))), '[]')
    INTO answer FROM unnest(store.accepted_schemas(store.sent_schemas(node, NULL), node));
    IF store.is_crowded(node) THEN
        PERFORM store.remember('history', node, answer::text);
    END IF;
    RETURN answer;
END $$;
CALL store.expose('store.node_fields', 'store.node_schemas');

CREATE OR REPLACE VIEW lineage.dataset_fields AS
SELECT d.namespace, d.name, f.field, f.position::integer, f.type, f.description
FROM store.visible_datasets d
LEFT JOIN store.visible_nodes n ON n.dataset_id = d.id
CROSS JOIN ROWS FROM (jsonb_to_recordset(store.node_fields(coalesce(n.node_id, d.id))) AS (field text, type text, description text))
    WITH ORDINALITY AS f (field, type, description, position);

CALL store.describe('dataset_fields', 'The fields of each dataset, the same under each of its names: the schema of the last write that did not fail, or of the last job or dataset event. Readers'' schemas count only where nobody has written one. An empty schema erases nothing, and one without types removes nothing.',
    'namespace', 'The namespace of the dataset.',
    'name', 'Any name of the dataset: as sent, an alias, or canonical.',
    'field', 'The name of the field; a dotted path if it is nested.',
    'position', 'Its place in the schema as listed, from 1. Nested fields follow their parent.',
    'type', 'Its type, as sent.',
    'description', 'The latest that this schema, or any without types, has given it.');

CREATE OR REPLACE VIEW lineage.schema_history AS
SELECT d.namespace, d.name, s.first_seen, s.last_seen, s.is_current,
       (SELECT jsonb_agg(jsonb_build_object('field', field, 'type', type, 'description', description) ORDER BY position)
        FROM store.fields WHERE content_id = s.content_id) AS fields
FROM store.visible_datasets d
LEFT JOIN store.visible_nodes n ON n.dataset_id = d.id
CROSS JOIN jsonb_to_recordset(store.node_schemas(coalesce(n.node_id, d.id)))
    AS s (first_seen timestamptz, last_seen timestamptz, is_current boolean, content_id uuid);

CALL store.describe('schema_history', 'One row for each distinct schema that a dataset has had by the rules of `dataset_fields`, under each of its names. `schema_changes` gives the differences.',
    'namespace', 'The namespace of the dataset.',
    'name', 'Any name of the dataset: as sent, an alias, or canonical.',
    'first_seen', 'When it was first written with this schema, or else read. A run counts at its last event that has the schema.',
    'last_seen', 'When it last was.',
    'is_current', 'Whether it is the one in `dataset_fields`.',
    'fields', 'An array of objects with `field`, `type` and `description`, in order.');
