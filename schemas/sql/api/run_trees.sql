-- Questions about runs.

CREATE FUNCTION store.latest_runs(job uuid, most integer) RETURNS TABLE (id uuid, first_event_at timestamptz) STABLE
BEGIN ATOMIC
    (SELECT id, first_event_at FROM store.visible_runs WHERE job_id = job ORDER BY first_event_at DESC, id DESC LIMIT most)
    UNION
    (SELECT id, first_seen FROM store.run_parts WHERE job_id = job AND store.may_see_run(id, store.limits())
     ORDER BY first_seen DESC, id DESC LIMIT most)
    ORDER BY 2 DESC, 1 DESC LIMIT most;
END;

CREATE OR REPLACE FUNCTION lineage.job_runs(namespace text, name text, max_runs integer DEFAULT 20)
RETURNS SETOF lineage.runs LANGUAGE plpgsql STABLE AS $$
DECLARE
    job CONSTANT uuid := store.name_id(namespace, name);
BEGIN
    RETURN QUERY
    SELECT own.* FROM lineage.runs r
    LEFT JOIN store.run_parts p ON (p.id, p.job_id) = (r.run_id, job)
    CROSS JOIN jsonb_populate_record(r, CASE WHEN p.id IS NULL THEN '{}' ELSE jsonb_build_object(
        'job_namespace', namespace, 'job_name', name, 'state', p.outcome, 'outcome', p.outcome, 'started_at', p.first_seen,
        'ended_at', p.ended_at, 'duration', p.ended_at - p.first_seen, 'first_event_at', p.first_seen, 'last_event_at', p.last_seen,
        'error_message', CASE WHEN store.is_unlimited() THEN store.error_message(p.id, job) END) END) AS own
    WHERE r.run_id = ANY (ARRAY(SELECT id FROM store.latest_runs(job, max_runs)))
    ORDER BY own.first_event_at DESC, own.run_id DESC;
END $$;
COMMENT ON FUNCTION lineage.job_runs IS 'The latest runs of a job, newest first by their first event, however long its history. A run that jobs share is described by this job''s events. A null `max_runs` is no limit.';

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
        SELECT id, 0, ARRAY[]::bytea[] FROM top
        UNION ALL
        SELECT child.id, below.depth + 1, below.path || child.job_key
        FROM below JOIN store.visible_runs child ON child.parent_run_id = below.id AND child.visible_parent_id IS NOT NULL
        WHERE child.id <> (SELECT id FROM top)
    )
    SELECT below.depth, r.run_id, r.parent_run_id, r.job_namespace, r.job_name, r.job_type, r.state,
           r.started_at, r.ended_at, r.duration, r.error_message, r.has_datasets
    FROM below CROSS JOIN LATERAL (SELECT * FROM lineage.runs run WHERE run.run_id = below.id LIMIT 1) r
    ORDER BY below.path;
END;
COMMENT ON FUNCTION lineage.run_tree IS 'The whole tree that a run is in, each parent before its children, and those in the order in which they began. A parent that has sent no event has no row, and is the top.';

CREATE OR REPLACE FUNCTION lineage.run_datasets(run_id uuid) RETURNS TABLE (direction text, namespace text, name text) STABLE
BEGIN ATOMIC
    SELECT CASE WHEN used.is_output THEN 'output' ELSE 'input' END, d.namespace, d.name
    FROM (SELECT DISTINCT u.is_output, node.id AS node
          FROM store.family(run_datasets.run_id) below
          JOIN store.run_datasets u ON u.run_id = below.id CROSS JOIN store.node_of(u.dataset_id) AS node
          WHERE (SELECT store.is_unlimited()) OR (store.may_see_run(below.id, (SELECT store.limits()))
                                                  AND (SELECT store.may_see_run(run_datasets.run_id, store.limits())))) AS used
    CROSS JOIN store.node_name(used.node, store.limits()) d
    ORDER BY used.is_output, d.namespace COLLATE "C", d.name COLLATE "C";
END;
COMMENT ON FUNCTION lineage.run_datasets IS 'Each `input` and `output` of a run and of all the runs below it, once, under its canonical name.';

-- The successful write of a node that ended last before a time. A version whose last success is earlier than another's that
-- counts is not looked at.
CREATE FUNCTION store.last_write(node uuid, before timestamptz, other_than uuid) RETURNS TABLE (run_id uuid) STABLE
BEGIN ATOMIC
    SELECT run_id FROM (
        SELECT r.run_id, r.at FROM store.outputs o CROSS JOIN LATERAL (
            SELECT run_id, at FROM store.job_version_runs r
            WHERE version_id = o.version_id AND status = 'completed' AND at <= before AND run_id <> other_than
              AND (last_seen <= before OR (SELECT first_seen <= before FROM store.run_dataset(r.run_id, r.job_id, o.target_id, true) u))
            ORDER BY at DESC, run_id DESC LIMIT 1) r
        WHERE o.node_id = node AND o.is_listed AND o.is_write AND o.first_seen <= before AND o.completed_at >= coalesce((
            SELECT completed_at FROM store.outputs
            WHERE node_id = node AND is_listed AND is_write AND completed_at <= before AND last_seen <= before AND completed_by <> other_than
            ORDER BY completed_at DESC LIMIT 1), '-infinity')
        UNION ALL
        (SELECT run_id, ended_at FROM store.creations WHERE node_id = node AND ended_at <= before AND began_at <= before AND run_id <> other_than
         ORDER BY ended_at DESC, run_id DESC LIMIT 1)) AS writes
    ORDER BY at DESC, run_id DESC LIMIT 1;
END;

-- The runs that wrote what these runs read.
CREATE FUNCTION store.writers(readers uuid[]) RETURNS TABLE (reader uuid, node uuid, writer uuid, version text) STABLE
BEGIN ATOMIC
    SELECT DISTINCT input.run_id, node.id, found.run_id, found.version
    FROM store.run_datasets input
    CROSS JOIN store.node_of(input.dataset_id) AS node
    CROSS JOIN LATERAL (
        WITH wanted AS MATERIALIZED (
            SELECT version_id FROM store.run_versions
            WHERE run_id = input.run_id AND NOT is_output AND dataset_id = input.dataset_id AND job_id = input.job_id
        ), named AS (
            SELECT w.run_id, w.version, u.first_seen AS began_at, min(u.first_seen) OVER (PARTITION BY w.version) AS first_began_at
            FROM wanted CROSS JOIN store.members(node.id) m
            JOIN store.run_versions w ON (w.version_id, w.dataset_id) = (wanted.version_id, m.id) AND w.is_output AND w.run_id <> input.run_id
            CROSS JOIN store.run_dataset(w.run_id, w.job_id, w.dataset_id, true) u
            JOIN store.job_version_runs r ON (r.run_id, r.job_id) = (w.run_id, w.job_id) AND r.status <> 'failed'
            WHERE EXISTS (TABLE wanted)
        ), matched AS (  -- a later run names the version that it found, at its START
            SELECT run_id, named.version FROM named WHERE began_at <= greatest(input.last_seen, first_began_at)
        )
        SELECT * FROM matched
        UNION ALL
        SELECT w.run_id, NULL FROM store.last_write(node.id, input.first_seen, input.run_id) w
        WHERE NOT EXISTS (TABLE matched)
          -- If both sides give versions and none is shared, this write is not what was read.
          AND NOT (EXISTS (TABLE wanted) AND EXISTS (
              SELECT FROM store.run_versions v CROSS JOIN store.node_of(v.dataset_id) AS its
              WHERE v.run_id = w.run_id AND v.is_output AND its.id = node.id))
    ) AS found
    WHERE input.run_id = ANY (readers) AND NOT input.is_output;
END;

CREATE OR REPLACE FUNCTION lineage.provenance(run_id uuid, max_depth integer DEFAULT NULL)
RETURNS SETOF lineage.source_run LANGUAGE plpgsql STABLE SET work_mem = '64MB' AS $$
DECLARE
    limits CONSTANT text[] := store.limits();
    frontier uuid[] := CASE WHEN store.may_see_run(run_id, limits) THEN ARRAY[run_id] ELSE '{}' END;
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
            CROSS JOIN LATERAL (SELECT * FROM lineage.runs run WHERE run.run_id = w.writer LIMIT 1) r
            CROSS JOIN store.node_name(w.node, limits) d
            ORDER BY d.namespace, d.name, r.ended_at, w.writer, w.reader);
        RETURN QUERY SELECT * FROM unnest(level);
        frontier := ARRAY(SELECT l.run_id FROM unnest(level) l EXCEPT SELECT unnest(visited));
        EXIT WHEN frontier = '{}';
        visited := visited || frontier;
    END LOOP;
END $$;
COMMENT ON FUNCTION lineage.provenance IS 'The runs that wrote what this run read, and so on back: one row for each writer, dataset and reader. They are matched by dataset version where both give one, else by the last successful write before the reader first named the dataset. A run that failed wrote nothing, and neither did one that named an existing version after the read.';

CALL store.expose('lineage.job_runs', 'lineage.run_tree', 'lineage.run_datasets', 'lineage.provenance');
