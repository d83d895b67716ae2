-- The differences between one schema of a dataset and the next.

CREATE TYPE store.field_change AS (
    field text, change text, old_type text, new_type text, changed_at timestamptz, run_id uuid);

CREATE FUNCTION store.differences(old_content uuid, new_content uuid, node uuid, at timestamptz, run uuid)
RETURNS store.field_change[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    ignores_case CONSTANT boolean := store.ignores_case(node);
    store_name CONSTANT text := (SELECT lower(split_part(namespace, ':', 1)) FROM store.datasets WHERE id = node);
BEGIN
    RETURN ARRAY(
        SELECT (coalesce((new).field, (old).field),
                CASE WHEN old IS NULL THEN 'added' WHEN new IS NULL THEN 'removed' ELSE 'retyped' END,
                (old).type, (new).type, at, run)::store.field_change
        FROM (SELECT (array_agg(f ORDER BY position) FILTER (WHERE content_id = old_content))[1] AS old,
                     (array_agg(f ORDER BY position) FILTER (WHERE content_id = new_content))[1] AS new
              FROM store.fields f WHERE content_id IN (old_content, new_content)
              GROUP BY store.field_name_key(field, ignores_case)) AS pair
        WHERE CASE WHEN old IS NULL OR new IS NULL THEN true WHEN (old).type = (new).type THEN false
                   ELSE store.is_retyped((old).type, (new).type, store_name) END);
END $$;

-- A run that is still open moves its schema's time on with every event, so its change is dated by first sight.
CREATE FUNCTION store.dated(write store.sent_schema, OUT at timestamptz, OUT run_id uuid) LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT CASE WHEN coalesce(attempt_types, types) < 8
                THEN greatest(first_event_at, (SELECT first_seen FROM store.facet_history h WHERE h.id = write.id)) END, r.id
    INTO at, run_id FROM store.runs r WHERE r.id = write.first_by;
    run_id := (SELECT id FROM store.visible_runs WHERE id = run_id);
    at := coalesce(at, write.first_at);
END $$;

-- Steps from each write to the next that has a schema not met since the last change. So years of equal writes cost
-- nothing, and neither do two engines that take turns. One run may give two schemas at once, under two names or two
-- jobs: their hashes order them, as in `store.accepted_schemas`.
CREATE FUNCTION store.written_changes(writes store.sent_schema[], node uuid, since timestamptz)
RETURNS SETOF store.field_change LANGUAGE plpgsql STABLE AS $$
DECLARE
    here store.sent_schema;  -- one write, in `first_at` and `first_by`
    met uuid[];              -- the latest first
    before uuid[];           -- the schemas that were written before `since`, likewise
    previous uuid;           -- the one before the latest of those
    earlier uuid;
    changes store.field_change[];
    made record;
BEGIN
    SELECT array_agg(content_id), (array_agg(at))[1], (array_agg(by_id))[1] INTO before, here.first_at, here.first_by
    FROM (SELECT s.content_id, w.*
          FROM unnest(writes) s CROSS JOIN LATERAL (
              SELECT s.last_at, s.last_by WHERE s.last_at < since
              UNION ALL
              SELECT * FROM store.last_write_of(s.id, since) WHERE s.last_at >= since AND s.first_at < since) AS w (at, by_id)
          ORDER BY w.at DESC, w.by_id DESC, s.content_id DESC) AS latest_first;
    here.content_id := before[1];
    here.first_at := coalesce(here.first_at, '-infinity');
    met := coalesce(before[:1], '{}');
    previous := (array_remove(before, before[1]))[1];
    LOOP
        SELECT s.id, s.content_id, true, true, w.at, w.by_id INTO here
        FROM unnest(writes) s CROSS JOIN LATERAL (
            SELECT s.first_at, s.first_by
            WHERE (s.first_at, s.first_by, s.content_id) > (here.first_at, here.first_by, here.content_id)
            UNION ALL
            SELECT * FROM store.next_write_of(s.id, here.first_at, here.first_by, s.content_id > here.content_id)
            WHERE (s.first_at, s.first_by) <= (here.first_at, here.first_by)) AS w (at, by_id)
        WHERE s.content_id <> ALL (met) AND s.last_at >= here.first_at
          AND (s.last_at, s.last_by, s.content_id) > (here.first_at, here.first_by, here.content_id)
        ORDER BY w.at, w.by_id, s.content_id LIMIT 1;
        EXIT WHEN NOT FOUND;
        -- Unless the last turn from one schema to another was a change, what has been met depends on all history.
        IF previous IS NOT NULL AND store.differences(previous, met[1], node, NULL, NULL) = '{}' THEN
            RETURN QUERY SELECT * FROM store.written_changes(writes, node, '-infinity');
            RETURN;
        END IF;
        previous := NULL;
        made := store.dated(here);
        changes := '{}';
        FOREACH earlier IN ARRAY met LOOP  -- `string` agrees with `varchar(10)` and with `varchar(20)`
            changes := store.differences(earlier, here.content_id, node, made.at, made.run_id);
            EXIT WHEN changes <> '{}';
        END LOOP;
        RETURN QUERY SELECT * FROM unnest(changes);
        met := here.content_id || CASE WHEN changes = '{}' THEN met END;
    END LOOP;
END $$;

CREATE FUNCTION store.node_changes(node uuid, since timestamptz)
RETURNS SETOF store.field_change LANGUAGE plpgsql STABLE ROWS 2 COST 10000 AS $$
DECLARE
    sent store.sent_schema[];
BEGIN
    IF (SELECT count(DISTINCT h.content_id) < 2 FROM store.members(node) m CROSS JOIN LATERAL (
            SELECT content_id FROM store.facet_history WHERE dataset_id = m.id AND facet = 'schema' OFFSET 0) h) THEN
        RETURN;
    END IF;
    sent := ARRAY(SELECT s FROM unnest(store.sent_schemas(node, NULL)) s WHERE has_types);
    IF (SELECT bool_or(is_written) FROM unnest(sent)) THEN
        RETURN QUERY
        SELECT * FROM store.written_changes(ARRAY(SELECT s FROM unnest(sent) s WHERE is_written), node, since)
        WHERE changed_at >= since;
    ELSE
        RETURN QUERY
        SELECT c.*
        FROM (SELECT content_id, first_at, lag(content_id) OVER (ORDER BY place DESC) AS earlier
              FROM unnest(store.accepted_schemas(sent, node)) OFFSET 0) AS read
        CROSS JOIN unnest(store.differences(earlier, content_id, node, first_at, NULL)) c
        WHERE earlier IS NOT NULL AND first_at >= since;
    END IF;
END $$;
CALL store.expose('store.node_changes');

CREATE OR REPLACE VIEW lineage.schema_changes AS
SELECT d.namespace, d.name, c.field, c.change, c.old_type, c.new_type, c.changed_at, c.run_id
FROM store.visible_datasets d CROSS JOIN store.node_changes(d.id, '-infinity') c;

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
RETURNS SETOF lineage.schema_changes LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET jit = off SET work_mem = '64MB' AS $$
DECLARE
    node record;
    named record;
    one lineage.schema_changes;
    found_so_far lineage.schema_changes[] := '{}';
BEGIN
    FOR node IN
        SELECT coalesce(n.node_id, h.dataset_id) AS id, max(h.last_seen) AS last_seen
        FROM store.facet_history h LEFT JOIN store.visible_nodes n ON n.dataset_id = h.dataset_id
        WHERE h.facet = 'schema' AND h.dataset_id IN (  -- a name that is alone, with one schema, has no change
            SELECT dataset_id FROM store.facet_history WHERE facet = 'schema' GROUP BY 1 HAVING count(*) > 1
            UNION
            SELECT unnest(ARRAY[dataset_id, node_id]) FROM store.nodes)
        GROUP BY 1
        HAVING max(h.last_seen) >= since AND min(h.content_id::text) <> max(h.content_id::text)
        ORDER BY 2 DESC
    LOOP
        EXIT WHEN node.last_seen < since;
        SELECT namespace, name INTO named FROM store.visible_datasets WHERE id = node.id;
        CONTINUE WHEN NOT FOUND;
        FOR one IN SELECT named.namespace, named.name, c.* FROM store.node_changes(node.id, since) c LOOP
            found_so_far := array_append(found_so_far, one);
        END LOOP;
        IF FOUND AND cardinality(found_so_far) > 2::bigint * max_changes THEN  -- nothing older than these can be returned
            since := (SELECT changed_at FROM unnest(found_so_far) ORDER BY 1 DESC OFFSET max_changes LIMIT 1);
            found_so_far := ARRAY(SELECT c FROM unnest(found_so_far) c WHERE c.changed_at >= since);
        END IF;
    END LOOP;
    RETURN QUERY
    SELECT * FROM unnest(found_so_far) c
    ORDER BY c.changed_at DESC, c.namespace COLLATE "C", c.name COLLATE "C", c.field COLLATE "C", c.change, c.run_id
    LIMIT max_changes;
END $$;
COMMENT ON FUNCTION lineage.column_changes IS 'The rows of `schema_changes` from a time on, the latest first. It is quicker than the view, since it passes over the datasets that cannot have any.';
