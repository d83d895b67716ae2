-- The datasets that a failure has left out of date.

-- What a failed run should have written: its outputs and those of the unfinished runs below it, or else, if it failed
-- before naming any, those of its job's last success. A test writes nothing, but has its readers skipped.
CREATE FUNCTION store.missed_writes(run store.visible_runs) RETURNS uuid[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    missed uuid[];
BEGIN
    IF (SELECT job_type FROM store.typed_jobs WHERE id = run.job_id) = 'TEST' THEN
        missed := ARRAY(
            SELECT unnest(written.nodes)
            FROM (SELECT id FROM store.visible_runs
                  WHERE parent_run_id = run.visible_parent_id AND coalesce(attempt_types, types) >> 4 = 1
                    AND (SELECT job_type FROM store.typed_jobs t WHERE t.id = job_id) IS DISTINCT FROM 'TEST' OFFSET 0) AS skipped,
                 store.nodes_used(skipped.id, false) AS read, store.nodes_used(skipped.id, true) AS written
            WHERE read.nodes && (SELECT nodes FROM store.nodes_used(run.id, false)));
    ELSIF coalesce(run.attempt_types, run.types) >= 16 THEN
        missed := coalesce(
            (SELECT array_agg(u.dataset_id) FROM store.family(run.id) below CROSS JOIN LATERAL (
                 SELECT dataset_id FROM store.visible_run_datasets WHERE run_id = below.id AND is_output AND lifecycle <> 1 OFFSET 0) u
             WHERE (SELECT coalesce(attempt_types, types) >> 3 <> 1 FROM store.visible_runs WHERE id = below.id)),
            (SELECT array_agg(dataset_id) FROM store.visible_job_version_datasets
             WHERE is_output AND traits & 64 <> 0 AND traits & 31 <> 1 AND version_id = (
                 SELECT id FROM store.visible_job_versions WHERE job_id = run.job_id AND completed_at IS NOT NULL
                 ORDER BY completed_at DESC, completed_by DESC LIMIT 1)));
    END IF;
    RETURN ARRAY(
        SELECT node
        FROM (SELECT DISTINCT coalesce((SELECT node_id FROM store.visible_nodes WHERE dataset_id = id), id) FROM unnest(missed) AS id
              OFFSET 0) AS each (node)
        WHERE (SELECT ended_at >= run.first_event_at FROM store.last_write(node, 'infinity', run.id, false)) IS NOT TRUE);
END $$;

-- Its own, under any of its names; else those of the job that last wrote it, or of the nearest run above that has any.
CREATE FUNCTION store.owners(node uuid, written_by uuid) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    said uuid[] := ARRAY(
        SELECT DISTINCT (SELECT store.facet_id(facets ->> 'ownership') FROM store.visible_datasets WHERE id = m.id) FROM store.members(node) m);
    names text[];
BEGIN
    FOR height IN 0 .. 10 LOOP
        names := ARRAY(SELECT DISTINCT owner ->> 'name' FROM store.visible_facets, jsonb_array_elements(normal -> 'owners') AS owner
                       WHERE id = ANY (said) ORDER BY 1);
        EXIT WHEN names <> '{}' OR written_by IS NULL;
        SELECT ARRAY[(SELECT store.facet_id(facets ->> 'ownership') FROM store.visible_jobs WHERE id = r.job_id)], visible_parent_id
        INTO said, written_by FROM store.visible_runs r WHERE id = written_by;
    END LOOP;
    RETURN names;
END $$;

CREATE OR REPLACE FUNCTION lineage.stale_after(run_id uuid, max_datasets integer DEFAULT NULL)
RETURNS TABLE (namespace text, name text, depth integer, last_written_at timestamptz, owners text[]) STABLE
BEGIN ATOMIC
    WITH missed AS MATERIALIZED (SELECT store.missed_writes(r) AS nodes FROM store.visible_runs r WHERE id = stale_after.run_id),
    stale AS (
        SELECT d.namespace, d.name, 0 AS depth FROM missed, unnest(nodes) AS node
        CROSS JOIN LATERAL (SELECT namespace, name FROM store.visible_datasets WHERE id = node OFFSET 0) d
        WHERE NOT EXISTS (SELECT FROM store.temporary_nodes WHERE node_id = node)
        UNION ALL
        SELECT r.namespace, r.name, r.depth
        FROM missed, store.reached(nodes, NULL, store.walk_options(false, NULL, false, true, NULL)) r WHERE nodes <> '{}'
    )
    SELECT s.namespace, s.name, s.depth, (state).written_at, store.owners(node, (state).written_by)
    FROM (SELECT * FROM stale ORDER BY depth, namespace COLLATE "C", name COLLATE "C" LIMIT max_datasets) s
    CROSS JOIN LATERAL (SELECT (store.nodes_named(s.namespace, s.name))[1] AS node OFFSET 0) AS named
    CROSS JOIN LATERAL (SELECT store.node_state(node) AS state OFFSET 0) AS known
    ORDER BY s.depth, s.namespace COLLATE "C", s.name COLLATE "C";
END;
COMMENT ON FUNCTION lineage.stale_after IS 'What a failed run should have written and nothing has since (`depth` 0), and all that currently lies downstream, nearest first. A run that named no output is taken to have those of its job''s last success; a failed test, those of the runs that were skipped for it. `owners` are the dataset''s, else those of the job that last wrote it, or of its parents.';

CREATE OR REPLACE FUNCTION lineage.stale_datasets(since timestamptz)
RETURNS TABLE (namespace text, name text, depth integer, last_written_at timestamptz, owners text[], failed_run_id uuid)
STABLE
BEGIN ATOMIC
    SELECT s.namespace, s.name, s.depth, s.last_written_at, s.owners, f.run_id
    FROM lineage.failures(since) f CROSS JOIN lineage.stale_after(f.run_id) s
    ORDER BY f.failed_at DESC, f.run_id DESC, s.depth, s.namespace COLLATE "C", s.name COLLATE "C";
END;
COMMENT ON FUNCTION lineage.stale_datasets IS '`stale_after`, for each row of `failures`.';
CALL store.expose('lineage.stale_after', 'lineage.stale_datasets');
