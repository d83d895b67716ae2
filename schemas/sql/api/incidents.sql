-- Incidents, and whose they are.

-- A job's incident is also for the owners of what the job should write. A failure that has closed has no origins.
CREATE FUNCTION store.incident_owners(i store.incidents, limits text[]) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT unnest(store.owners(NULL, i.run_id, limits)) WHERE i.job_id IS NOT NULL
        UNION
        SELECT unnest(store.owners(node, (SELECT written_by FROM store.node_states WHERE node_id = node), limits))
        FROM unnest(CASE WHEN i.job_id IS NULL THEN ARRAY[i.node_id] WHEN i.closed_at IS NULL THEN i.origins
                         ELSE i.origins || ARRAY(SELECT node_id FROM store.missed_writes m
                                                 WHERE (m.run_id, m.job_id) = (i.run_id, i.job_id) AND NOT is_tested) END) AS node
        WHERE store.shown_as(node, limits) IS NOT NULL
        ORDER BY 1);
END $$;

-- The removal of a column that a failed run read, if the failure came after it.
CREATE FUNCTION store.incident_cause(i store.incidents, limits text[]) RETURNS uuid LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT id FROM store.incidents
            WHERE kind = 'column_removed' AND closed_at IS NULL AND origins && i.origins AND store.shown_as(node_id, limits) IS NOT NULL
              AND opened_at <= (SELECT max(failed_at) FROM store.failed_runs WHERE run_id = i.run_id)
            ORDER BY opened_at DESC, id LIMIT 1);
END $$;

-- No row if the reader may not see what it is about.
CREATE FUNCTION store.incident_name(i store.incidents, limits text[]) RETURNS TABLE (namespace text, name text)
LANGUAGE plpgsql STABLE ROWS 1 AS $$
BEGIN
    IF i.job_id IS NULL THEN
        RETURN QUERY SELECT * FROM store.node_name(i.node_id, limits);
    ELSIF limits = '{}' OR store.may_see_run(i.run_id, limits) THEN
        RETURN QUERY SELECT j.namespace, j.name FROM store.jobs j WHERE id = i.job_id;
    END IF;
END $$;
CALL store.expose('store.incident_owners', 'store.incident_cause', 'store.incident_name');

CREATE FUNCTION store.incident_message(i store.incidents, limits text[]) RETURNS text IMMUTABLE
RETURN i.summary || coalesce(': ' || CASE WHEN limits = '{}' THEN i.detail END, '');

CREATE OR REPLACE VIEW lineage.incidents AS
SELECT i.id AS incident_id, i.kind, about.namespace, about.name,
       CASE WHEN limits = '{}' OR store.may_see_run(i.run_id, limits) THEN i.run_id END AS run_id,
       store.incident_message(i, limits) AS message, i.opened_at, i.closed_at, store.incident_owners(i, limits) AS owners,
       ack.acknowledged_at, i.job_id IS NOT NULL AS is_about_job,
       CASE WHEN i.kind = 'failed' AND i.closed_at IS NULL THEN store.incident_cause(i, limits) END AS cause_incident_id
FROM store.limits() AS limits CROSS JOIN store.incidents i CROSS JOIN store.incident_name(i, limits) AS about
LEFT JOIN store.incident_acks ack ON ack.incident_id = i.id;

CALL store.describe('incidents', 'What is or was broken, one row for each cause. It is open while `closed_at` is null.',
    'incident_id', 'It stays the same through a replay, a rebuild and an upgrade.',
    'kind', 'failed, test_failed, stuck, late, column_removed or volume.',
    'namespace', 'The namespace that goes with `name`.',
    'name', 'The job that failed or is stuck, or whose test names no dataset. Else the canonical name of the dataset.',
    'run_id', 'The latest run that failed or reported the test, the one that is stuck, or the write that removed the column or was unusual.',
    'message', 'What is wrong, in one line. A reader with limits gets it without the error or the names of tests.',
    'opened_at', 'When the first of those runs ended, or the time allowed ran out.',
    'closed_at', 'When it was fixed, or the dataset was retired.',
    'owners', 'Those of the dataset, as in `stale_after`. For a job, its own or its parents'', and those of what it should write.',
    'acknowledged_at', 'When someone ran `ingester incidents ack`.',
    'is_about_job', 'Whether `name` is a job''s.',
    'cause_incident_id', 'For an open failure, the open `column_removed` incident that explains it.');

CREATE OR REPLACE FUNCTION lineage.closed_incidents(max_incidents integer DEFAULT 20, owner text DEFAULT NULL)
RETURNS TABLE (incident_id uuid, closed_at timestamptz) STABLE
BEGIN ATOMIC
    SELECT (each.i).id, (each.i).closed_at
    FROM (SELECT i FROM store.incidents i WHERE i.closed_at IS NOT NULL ORDER BY i.closed_at DESC, i.id OFFSET 0) AS each
    WHERE EXISTS (SELECT FROM store.incident_name(each.i, (SELECT store.limits())))
      AND (owner IS NULL OR lower(owner) IN (SELECT lower(unnest(store.incident_owners(each.i, (SELECT store.limits()))))))
    LIMIT max_incidents;
END;
COMMENT ON FUNCTION lineage.closed_incidents IS 'The `incidents` that closed last, the latest first. With `owner`, only those that have it among their `owners`, in any letter case.';
CALL store.expose('lineage.closed_incidents');
