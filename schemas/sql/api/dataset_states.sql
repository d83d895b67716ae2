-- How datasets stand today, or stood at a time.

-- The last successful write by a time. A stream that has run on since counts at its last RUNNING before then.
CREATE FUNCTION store.write_as_of(node uuid, as_of timestamptz) RETURNS TABLE (run_id uuid, at timestamptz, is_over boolean) STABLE
BEGIN ATOMIC
    SELECT w.run_id, (SELECT max(r.at) FROM store.job_version_runs r JOIN store.outputs o USING (version_id)
                      WHERE r.run_id = w.run_id AND o.node_id = node AND r.at <= as_of), true
    FROM store.last_write(node, as_of, store.nil_id()) w
    UNION ALL
    SELECT r.run_id, beat.at, false
    FROM store.outputs o JOIN store.job_version_runs r ON r.version_id = o.version_id AND r.status = 'completed' AND r.at > as_of
    CROSS JOIN LATERAL (SELECT max(event_time) FROM store.events e
                        WHERE e.run_id = r.run_id AND event_type = 'RUNNING' AND event_time <= as_of) AS beat (at)
    WHERE o.node_id = node AND o.is_stream AND o.is_listed AND o.is_write AND r.first_seen <= as_of AND beat.at IS NOT NULL
    ORDER BY 2 DESC, 1 DESC LIMIT 1;
END;

-- What a run reported of its write to a node, or else the run that it wraps.
CREATE FUNCTION store.written_by(run uuid, node uuid) RETURNS TABLE (row_count bigint, version text) STABLE
BEGIN ATOMIC
    SELECT CASE WHEN abs(rows) < 2 ^ 62 THEN rows::bigint END, substr(version, 29) COLLATE "default"
    FROM (SELECT coalesce(sum(u.row_count) FILTER (WHERE u.run_id = run), sum(u.row_count)) AS rows, max(u.version) AS version
          FROM store.run_datasets u CROSS JOIN store.node_of(u.dataset_id) AS its
          WHERE u.run_id = ANY (run || ARRAY(SELECT run_id FROM store.wrapped_writes WHERE node_id = node AND wrapper_id = run))
            AND u.is_output AND its.id = node) AS sums;
END;

CREATE OR REPLACE FUNCTION lineage.dataset_states(namespaces text[], names text[], as_of timestamptz DEFAULT NULL)
RETURNS TABLE (place integer, last_written_at timestamptz, last_write_run_id uuid, dropped_at timestamptz, version text,
               row_count bigint, row_count_at timestamptz, row_count_of text, has_writer boolean) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    SELECT place, state.written_at, CASE WHEN limits = '{}' OR store.may_see_run(state.written_by, limits) THEN state.written_by END,
           CASE WHEN as_of IS NULL OR s.dropped_at <= as_of THEN s.dropped_at
                ELSE (SELECT max(since) FROM store.node_intervals i
                      WHERE i.node_id = asked.id AND NOT is_dead_end AND since <= as_of AND until > as_of) END,
           state.version, state.row_count, CASE WHEN state.row_count IS NOT NULL THEN state.counted_at END,
           CASE WHEN state.row_count IS NULL THEN NULL WHEN state.counted_by IS NULL THEN 'dataset'
                WHEN state.counted_by = state.written_by THEN 'last_write' ELSE 'earlier_write' END,
           state.written_at IS NOT NULL OR EXISTS (
               SELECT FROM store.outputs o WHERE o.node_id = asked.id AND o.job_id <> store.nil_id() AND NOT o.is_drop
                 AND o.first_seen <= coalesce(as_of, 'infinity'))
    FROM store.asked_nodes(namespaces, names, limits) AS asked
    LEFT JOIN store.node_states s ON s.node_id = asked.id
    CROSS JOIN LATERAL (SELECT (greatest(s.written_at, s.row_count_at) > as_of) IS TRUE) AS moved (since)
    LEFT JOIN LATERAL (
        SELECT s.written_at, s.written_by, s.version, s.row_count, s.row_count_at, s.counted_by WHERE NOT moved.since
        UNION ALL
        SELECT w.at, w.run_id, told.version, told.row_count, w.at, w.run_id
        FROM store.write_as_of(asked.id, as_of) w LEFT JOIN store.written_by(w.run_id, asked.id) told ON w.is_over WHERE moved.since
    ) AS state (written_at, written_by, version, row_count, counted_at, counted_by) ON true
    CROSS JOIN unnest(asked.places) AS place;
END $$;
COMMENT ON FUNCTION lineage.dataset_states IS 'For each of several datasets, in any spelling, these columns of `datasets`: today, or with `as_of` as they were then, as far back as runs are kept. `place` is the name''s position, from 1. `row_count_of` says what was counted: the whole `dataset`, or only the rows of its `last_write` or of an `earlier_write`. `has_writer` is false if no job is known to have written it or tried to.';

CREATE OR REPLACE FUNCTION lineage.fields_as_of(namespace text, name text, as_of timestamptz DEFAULT NULL)
RETURNS TABLE (field text, type text, description text) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    node CONSTANT uuid := (SELECT id FROM store.node_named(namespace, name, store.limits()));
    content uuid := (SELECT content_id FROM store.node_fields WHERE node_id = node);
BEGIN
    IF EXISTS (SELECT FROM store.field_changes WHERE node_id = node AND at > as_of)
       OR as_of < coalesce((SELECT min(first_seen) FROM store.node_schemas WHERE node_id = node),
                           (SELECT min(first_seen) FROM store.visible_members(node, '{}'))) THEN
        content := coalesce(
            (SELECT content_id FROM store.schema_turns WHERE node_id = node AND at <= as_of ORDER BY at DESC, by_id DESC, content_id DESC LIMIT 1),
            (SELECT content_id FROM store.node_schemas WHERE node_id = node AND first_seen <= as_of ORDER BY first_seen DESC, content_id LIMIT 1));
    END IF;
    RETURN QUERY SELECT field, type, description FROM store.fields WHERE content_id = content ORDER BY position;
END $$;
COMMENT ON FUNCTION lineage.fields_as_of IS 'The `dataset_fields` of a dataset, in any spelling, as they were at a time, in order.';

CREATE OR REPLACE FUNCTION lineage.datasets_under(namespace text, prefix text DEFAULT '', max_rows integer DEFAULT NULL)
RETURNS TABLE (name text) LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
#variable_conflict use_column
DECLARE
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    SELECT name FROM (
        SELECT d.id, d.name FROM store.listed_datasets d
        WHERE d.namespace_key = store.namespace_key(datasets_under.namespace) AND d.namespace = datasets_under.namespace
          AND left(d.name, 400) COLLATE "C" >= left(prefix, 400) AND starts_with(d.name, prefix)
        ORDER BY left(d.name, 400) COLLATE "C", d.id OFFSET 0) AS d
    CROSS JOIN store.node_of(d.id) AS node
    WHERE d.id = store.shown_as(node.id, limits) AND NOT store.is_minor_node(node.id) LIMIT max_rows;
END $$;
COMMENT ON FUNCTION lineage.datasets_under IS 'The datasets of a namespace whose canonical names begin with a text, such as a schema or a folder, by name. Temporary ones, and those that only tests write, are left out.';

CREATE OR REPLACE FUNCTION lineage.lateness(namespaces text[], names text[]) RETURNS TABLE (place integer, expected_by timestamptz) STABLE
BEGIN ATOMIC
    SELECT unnest(asked.places), e.expected_at FROM store.asked_nodes(namespaces, names, store.limits()) AS asked
    JOIN store.expected_writes e ON e.node_id = asked.id WHERE e.incident_id IS NOT NULL;
END;
COMMENT ON FUNCTION lineage.lateness IS 'Of several datasets, in any spelling, those that are late, by an incident of their own or because of another. `place` is the name''s position, from 1.';

CALL store.expose('lineage.dataset_states', 'lineage.lateness', 'lineage.fields_as_of', 'lineage.datasets_under');
