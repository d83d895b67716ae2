-- Questions about runs.

CREATE OR REPLACE FUNCTION lineage.job_runs(namespace text, name text, max_runs integer DEFAULT 20)
RETURNS SETOF lineage.runs LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT run.*
    FROM (SELECT id, first_event_at FROM store.visible_runs WHERE job_id = store.name_id(namespace, name)
          ORDER BY first_event_at DESC FETCH FIRST (coalesce(max_runs, 2147483647)) ROWS WITH TIES) AS latest
    CROSS JOIN LATERAL (SELECT * FROM lineage.runs WHERE run_id = latest.id OFFSET 0) AS run
    ORDER BY latest.first_event_at DESC, latest.id DESC LIMIT max_runs;
END $$;
COMMENT ON FUNCTION lineage.job_runs IS 'The latest runs of a job, newest first by their first event, however long its history. A null `max_runs` is no limit.';

-- The topmost ancestor, which may have no row. Where parents form a ring, its least id.
CREATE FUNCTION store.top_run(run uuid) RETURNS uuid LANGUAGE plpgsql STABLE AS $$
DECLARE
    path uuid[] := '{}';
    parent uuid;
BEGIN
    LOOP
        path := path || run;
        parent := (SELECT visible_parent_id FROM store.visible_runs WHERE id = run);
        IF parent IS NULL THEN
            RETURN run;
        ELSIF parent = ANY (path) THEN
            RETURN (SELECT id FROM unnest(path[array_position(path, parent):]) id ORDER BY id LIMIT 1);
        END IF;
        run := parent;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION lineage.run_tree(run_id uuid) RETURNS SETOF lineage.tree_run STABLE
BEGIN ATOMIC
    WITH RECURSIVE top AS MATERIALIZED (
        SELECT store.top_run(run_tree.run_id) AS id
    ), below (id, depth, path) AS (
        SELECT id, 0, ARRAY[]::text[] COLLATE "C" FROM top
        UNION ALL
        SELECT child.id, below.depth + 1, below.path || child.first_stamp
        FROM below CROSS JOIN LATERAL (
            SELECT id, first_stamp FROM store.visible_runs
            WHERE parent_run_id = below.id AND visible_parent_id IS NOT NULL OFFSET 0) AS child
        WHERE child.id <> (SELECT id FROM top)
    )
    SELECT below.depth, r.run_id, r.parent_run_id, r.job_namespace, r.job_name, r.job_type, r.state,
           r.started_at, r.ended_at, r.duration, r.error_message, r.has_datasets
    FROM below CROSS JOIN LATERAL (SELECT * FROM lineage.runs run WHERE run.run_id = below.id OFFSET 0) r
    ORDER BY below.path;
END;
COMMENT ON FUNCTION lineage.run_tree IS 'The whole tree that a run is in, each parent before its children, and those in the order in which they began. A parent that has sent no event has no row, and is the top.';

-- A run and all below it.
CREATE FUNCTION store.family(run uuid) RETURNS TABLE (id uuid) STABLE
BEGIN ATOMIC
    WITH RECURSIVE below (id) AS (
        SELECT run
        UNION
        SELECT child.id FROM below
        CROSS JOIN LATERAL (SELECT id FROM store.visible_runs
                            WHERE parent_run_id = below.id AND visible_parent_id IS NOT NULL OFFSET 0) AS child
    )
    SELECT id FROM below;
END;

CREATE OR REPLACE FUNCTION lineage.run_datasets(run_id uuid) RETURNS TABLE (direction text, namespace text, name text) STABLE
BEGIN ATOMIC
    SELECT CASE WHEN used.is_output THEN 'output' ELSE 'input' END, d.namespace, d.name
    FROM (SELECT DISTINCT u.is_output,
                 coalesce((SELECT node_id FROM store.visible_nodes n WHERE n.dataset_id = u.dataset_id), u.dataset_id) AS node
          FROM store.family(run_datasets.run_id) below
          CROSS JOIN LATERAL (SELECT is_output, dataset_id FROM store.visible_run_datasets own WHERE own.run_id = below.id OFFSET 0) u
    ) AS used
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.visible_datasets WHERE id = used.node OFFSET 0) d
    ORDER BY used.is_output, d.namespace COLLATE "C", d.name COLLATE "C";
END;
COMMENT ON FUNCTION lineage.run_datasets IS 'Each `input` and `output` of a run and of all the runs below it, once, under its canonical name.';

-- The runs that wrote what these runs read.
CREATE FUNCTION store.writers(readers uuid[]) RETURNS TABLE (reader uuid, node uuid, writer uuid, version text) STABLE
BEGIN ATOMIC
    SELECT DISTINCT reader_id, input.node, found.run_id, found.version
    FROM unnest(readers) AS reader_id
    CROSS JOIN LATERAL (
        SELECT u.dataset_id, u.job_id, u.first_seen, u.last_seen,
               coalesce((SELECT node_id FROM store.visible_nodes n WHERE n.dataset_id = u.dataset_id), u.dataset_id) AS node
        FROM store.visible_run_datasets u WHERE u.run_id = reader_id AND NOT u.is_output OFFSET 0) AS input
    CROSS JOIN LATERAL (
        WITH wanted AS (
            SELECT version_id FROM store.visible_run_versions
            WHERE run_id = reader_id AND NOT is_output AND dataset_id = input.dataset_id AND job_id = input.job_id
        ), named AS (
            SELECT v.*, min(v.began_at) OVER (PARTITION BY v.version) AS first_began_at
            FROM wanted CROSS JOIN store.members(input.node) m CROSS JOIN LATERAL (
                SELECT run_id, w.version,
                       (SELECT first_seen FROM store.visible_run_datasets u
                        WHERE (u.run_id, u.is_output, u.dataset_id, u.job_id) = (w.run_id, true, w.dataset_id, w.job_id))
                FROM store.visible_run_versions w
                WHERE version_id = wanted.version_id AND dataset_id = m.id AND is_output AND run_id <> reader_id
                  AND (SELECT coalesce(attempt_types, types) < 16 FROM store.visible_runs WHERE id = w.run_id)
                OFFSET 0) AS v (run_id, version, began_at)
        ), matched AS (  -- a later run names the version that it found, at its START
            SELECT run_id, named.version FROM named WHERE began_at <= greatest(input.last_seen, first_began_at)
        )
        SELECT * FROM matched
        UNION ALL
        SELECT w.run_id, NULL FROM store.last_write(input.node, input.first_seen, reader_id, false) w
        WHERE NOT EXISTS (SELECT FROM matched)
          -- If both sides give versions and none is shared, this write is not what was read.
          AND NOT (EXISTS (SELECT FROM wanted) AND (
              SELECT true FROM store.visible_run_versions
              WHERE run_id = w.run_id AND is_output AND dataset_id = w.dataset_id LIMIT 1) IS NOT NULL)
    ) AS found;
END;

CREATE OR REPLACE FUNCTION lineage.provenance(run_id uuid, max_depth integer DEFAULT NULL)
RETURNS SETOF lineage.source_run LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
DECLARE
    frontier uuid[] := ARRAY[run_id];
    visited uuid[] := frontier;
    level lineage.source_run[];
BEGIN
    FOR distance IN 1 .. coalesce(max_depth, 2147483647) LOOP
        level := ARRAY(
            SELECT (distance, w.writer, r.job_namespace, r.job_name, r.state, r.ended_at, d.namespace, d.name,
                    w.versions, w.reader)::lineage.source_run
            FROM (SELECT reader, node, writer,
                         array_remove(array_agg(version ORDER BY version COLLATE "C"), NULL) AS versions
                  FROM store.writers(frontier) GROUP BY reader, node, writer) w
            CROSS JOIN LATERAL (SELECT * FROM lineage.runs run WHERE run.run_id = w.writer OFFSET 0) r
            CROSS JOIN LATERAL (SELECT namespace, name FROM store.visible_datasets WHERE id = w.node OFFSET 0) d
            ORDER BY d.namespace, d.name, r.ended_at, w.writer, w.reader);
        RETURN QUERY SELECT * FROM unnest(level);
        frontier := ARRAY(SELECT l.run_id FROM unnest(level) l EXCEPT SELECT unnest(visited));
        EXIT WHEN frontier = '{}';
        visited := visited || frontier;
    END LOOP;
END $$;
COMMENT ON FUNCTION lineage.provenance IS 'The runs that wrote what this run read, and so on back: one row for each writer, dataset and reader. They are matched by dataset version where both give one, else by the last successful write before the reader first named the dataset. A run that failed wrote nothing, and neither did one that named an existing version after the read.';

CALL store.expose('lineage.job_runs', 'lineage.run_tree', 'lineage.run_datasets', 'lineage.provenance');
