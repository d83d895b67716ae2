-- Joins of a site's annotations that the projector and the views share.

-- Takes a node, or a job.
CREATE FUNCTION store.is_hidden(subject uuid, is_job boolean) RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM store.annotated WHERE id = subject AND of_job = is_job AND is_hidden);
END $$;

CREATE VIEW store.described AS
SELECT a.*, (SELECT description FROM store.annotations
             WHERE kind = CASE WHEN of_job THEN 'job' ELSE 'dataset' END AND position = description_from) AS description
FROM store.annotated a;

-- A node's row, for each of its members.
CREATE VIEW store.annotated_members AS
SELECT id AS dataset_id, * FROM store.described a WHERE NOT of_job AND NOT EXISTS (SELECT FROM store.nodes WHERE dataset_id = a.id)
UNION ALL
SELECT n.dataset_id, a.* FROM store.described a JOIN store.nodes n ON n.node_id = a.id WHERE NOT of_job;

CREATE VIEW store.hidden_nodes AS SELECT id FROM store.annotated WHERE is_hidden AND NOT of_job;
CREATE VIEW store.hidden_datasets AS SELECT dataset_id AS id FROM store.annotated_members WHERE is_hidden;
CREATE VIEW store.hidden_jobs AS SELECT id FROM store.annotated WHERE is_hidden AND of_job;

CREATE FUNCTION store.folds_fields(node uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN store.ignores_case(node);
END $$;
CALL store.expose('store.folds_fields');

-- A field is tagged where the node has it, and as it is spelled there. With no typed schema, what is read from the node counts too.
CREATE VIEW store.site_tags AS
SELECT a.id, a.of_job, tagged.field, t.key, t.value, wanted
FROM store.annotated a CROSS JOIN unnest(tag_fields, tag_keys, tag_values) AS t (wanted, key, value) CROSS JOIN LATERAL (
    SELECT * FROM (
        SELECT NULL::text AS field WHERE wanted IS NULL
        UNION ALL
        SELECT field FROM store.fields
        WHERE wanted IS NOT NULL AND content_id = (SELECT content_id FROM store.node_fields WHERE node_id = a.id)
        UNION ALL
        SELECT source_field FROM store.output_columns
        WHERE wanted IS NOT NULL AND source_node = a.id AND store.field_key(source_field) = store.field_key(wanted) AND NOT EXISTS (
            SELECT FROM store.fields WHERE content_id = (SELECT content_id FROM store.node_fields WHERE node_id = a.id) AND type <> '')) AS known
    WHERE CASE WHEN field IS NOT DISTINCT FROM wanted THEN true
               WHEN lower(field COLLATE "C") = lower(wanted COLLATE "C") THEN store.folds_fields(a.id) END
    LIMIT 1) AS tagged;

-- Takes a node and the tags that were sent for it.
CREATE FUNCTION store.with_site_tags(node uuid, sent jsonb) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM store.annotated WHERE id = node AND NOT of_job AND tag_keys <> '{}') THEN
        RETURN sent;
    END IF;
    RETURN (WITH own AS (SELECT field, key, value, 'site' AS source FROM store.site_tags WHERE id = node AND NOT of_job)
            SELECT jsonb_agg(tag) FROM (
                SELECT tag FROM jsonb_array_elements(sent) AS tag
                WHERE NOT EXISTS (SELECT FROM own WHERE key = tag ->> 'key' AND field IS NOT DISTINCT FROM tag ->> 'field')
                UNION ALL
                SELECT to_jsonb(own) FROM own) AS each);
END $$;

-- The ends of an added edge have rows of their own. Those of a hidden one may be spelled as nobody has sent them.
CREATE VIEW store.annotated_edges AS
SELECT a.position, a.source, a.target, a.hidden, a.added_at, ends.*
FROM store.annotations a CROSS JOIN LATERAL (
    SELECT CASE WHEN hidden THEN (SELECT id FROM store.node_named(source[1], source[2], '{}')) ELSE (SELECT id FROM store.node_of(source_id)) END,
           CASE WHEN hidden THEN (SELECT id FROM store.node_named(target[1], target[2], '{}')) ELSE (SELECT id FROM store.node_of(target_id)) END
    OFFSET 0) AS ends (source_node, target_node)
WHERE kind = 'edge';

-- Gives a row to each end of an added edge that has none, such as a dashboard's. Returns those.
CREATE FUNCTION store.add_site_names() RETURNS uuid[]
BEGIN ATOMIC
    WITH added AS (
        INSERT INTO store.datasets (id, namespace, name)
        SELECT DISTINCT own.id, own.name[1], own.name[2]
        FROM store.annotations, LATERAL (VALUES (source_id, source), (target_id, target)) AS own (id, name)
        WHERE own.id IS NOT NULL AND NOT EXISTS (SELECT FROM store.datasets WHERE id = own.id)
        ORDER BY 1 ON CONFLICT DO NOTHING RETURNING id)
    SELECT ARRAY(TABLE added);
END;
