-- Runs as the projector has judged them.

-- The twin of `ingester.rules.outcomes.Run`. The outcome is null if none of its events counts yet.
CREATE VIEW store.judged_runs AS
SELECT r.id, r.job_id, r.parent_run_id AS parent_id, r.first_event_at AS first_seen,
       coalesce(a.last_seen, r.last_event_at) AS last_seen, CASE WHEN a.run_id IS NULL THEN r.ended_at ELSE a.ended_at END AS ended_at,
       CASE WHEN a.run_id IS NULL THEN store.state(r.types) ELSE a.outcome END AS outcome, r.map_index, a.cleared_at,
       a.is_stopped IS TRUE AS is_stopped, a.running_since, a.running_at
FROM store.runs r LEFT JOIN store.run_attempts a ON a.run_id = r.id;

CREATE VIEW store.successful_runs AS
SELECT id, job_id, map_index, first_seen, coalesce(running_since, ended_at) AS at, job_id AS job_node FROM store.judged_runs r
WHERE (outcome = 'COMPLETE' OR running_at IS NOT NULL) AND (SELECT true FROM store.run_parts WHERE id = r.id LIMIT 1) IS NULL
  AND (SELECT true FROM store.job_nodes WHERE job_id = r.job_id) IS NULL;

CREATE VIEW store.successful_parts AS
SELECT id, job_id, map_index, first_seen, coalesce(running_since, ended_at) AS at, job_id AS job_node FROM store.run_parts p
WHERE (outcome = 'COMPLETE' OR running_at IS NOT NULL) AND (SELECT true FROM store.job_nodes WHERE job_id = p.job_id) IS NULL;

-- The runs of each canonical job that ended well, and those of a stream that got as far as RUNNING.
CREATE VIEW store.successes AS TABLE store.successful_runs UNION ALL TABLE store.successful_parts UNION ALL TABLE store.ruled_successes;

-- A job's canonical one, and a time after which none of its successes began.
CREATE FUNCTION store.successes_until(job uuid) RETURNS TABLE (node uuid, until timestamptz) STABLE
BEGIN ATOMIC
    SELECT node, coalesce((SELECT last_success FROM store.failing_jobs WHERE job_node = node), 'infinity')
    FROM (SELECT coalesce((SELECT node_id FROM store.job_nodes n WHERE n.job_id = job), job) OFFSET 0) AS canonical (node) OFFSET 0;
END;

-- The last few of a job's to begin, with ties. Asked for that, the view would sort all of a job's history.
CREATE FUNCTION store.last_successes(job uuid, most integer, only_timed boolean DEFAULT false)
RETURNS TABLE (id uuid, first_seen timestamptz, at timestamptz) STABLE
BEGIN ATOMIC
    SELECT s.id, s.first_seen, s.at
    FROM store.successes_until(job) CROSS JOIN LATERAL (
        (SELECT * FROM store.successful_runs WHERE job_node = node AND first_seen <= until AND (at > first_seen OR NOT only_timed)
         ORDER BY first_seen DESC FETCH FIRST (most) ROWS WITH TIES)
        UNION ALL
        (SELECT * FROM store.successful_parts WHERE job_node = node AND first_seen <= until AND (at > first_seen OR NOT only_timed)
         ORDER BY first_seen DESC FETCH FIRST (most) ROWS WITH TIES)
        UNION ALL
        (SELECT * FROM store.ruled_successes WHERE job_node = node AND first_seen <= until AND (at > first_seen OR NOT only_timed)
         ORDER BY first_seen DESC FETCH FIRST (most) ROWS WITH TIES)) s
    ORDER BY s.first_seen DESC FETCH FIRST (most) ROWS WITH TIES;
END;

-- The runs of each job that have begun and not ended.
CREATE VIEW store.open_runs AS
SELECT id, job_id, parent_id, first_seen, last_seen, running_at FROM store.judged_runs r
WHERE outcome IN ('START', 'RUNNING') AND (SELECT true FROM store.run_parts WHERE id = r.id LIMIT 1) IS NULL
UNION ALL
SELECT id, job_id, parent_id, first_seen, last_seen, running_at FROM store.run_parts WHERE outcome IN ('START', 'RUNNING');

-- A run that jobs share may be complete, and no success of this one.
CREATE FUNCTION store.last_completed(job uuid) RETURNS uuid STABLE
RETURN (SELECT id FROM (
    SELECT id FROM store.judged_runs WHERE job_id = job AND outcome = 'COMPLETE' AND first_seen <= coalesce(
        (SELECT 'infinity'::timestamptz FROM store.run_parts WHERE job_id = job LIMIT 1), (SELECT until FROM store.successes_until(job)))
    ORDER BY first_seen DESC FETCH FIRST ROW WITH TIES) AS tied ORDER BY id DESC LIMIT 1);

-- The runs that passed a test of a dataset, and never failed it.
CREATE FUNCTION store.passed_tests(dataset uuid, test bigint) RETURNS TABLE (read_at timestamptz, run_id uuid, at timestamptz, first_seen timestamptz) STABLE
BEGIN ATOMIC
    SELECT u.first_seen, u.run_id, r.at, r.first_seen FROM store.run_datasets u JOIN store.job_version_runs r USING (run_id, job_id)
    WHERE u.dataset_id = dataset AND u.passed_tests IS NOT NULL AND test = ANY (u.passed_tests) AND (test = ANY (u.failed_tests)) IS NOT TRUE;
END;

CREATE VIEW store.run_nodes AS
SELECT r.run_id, d.is_output, d.node_id, r.job_id FROM store.job_version_runs r JOIN store.job_version_datasets d USING (version_id);

CREATE FUNCTION store.outputs_of(run uuid, job uuid) RETURNS uuid[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT DISTINCT node_id FROM store.job_version_datasets
                 WHERE version_id = (SELECT version_id FROM store.job_version_runs WHERE (run_id, job_id) = (run, job)) AND is_output ORDER BY 1);
END $$;

-- A stream's later run replaces it, whatever that writes.
CREATE FUNCTION store.outputs_to_redo(run uuid, job uuid) RETURNS uuid[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE WHEN (SELECT is_stream FROM store.job_versions WHERE job_id = job AND id = (
                          SELECT version_id FROM store.job_version_runs WHERE (run_id, job_id) = (run, job)))
                THEN '{}' ELSE store.outputs_of(run, job) END;
END $$;

-- One job may write another table each time. A run that fails early names only some of its outputs, or none.
CREATE FUNCTION store.is_same_work(outputs uuid[], run uuid, job uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    its CONSTANT uuid[] := CASE WHEN outputs = '{}' THEN outputs ELSE store.outputs_of(run, job) END;
BEGIN
    RETURN its <@ outputs OR its @> outputs;
END $$;

-- Under one canonical name, another job does a failed one's work only if it writes all that this named.
CREATE FUNCTION store.makes_up_for(failed_job uuid, outputs uuid[], run uuid, job uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE WHEN job = failed_job THEN store.is_same_work(outputs, run, job) ELSE store.outputs_of(run, job) @> outputs END;
END $$;

-- Where jobs share the run, that of the job's own last failure.
CREATE FUNCTION store.error_message(run uuid, job uuid) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM store.run_parts WHERE (id, job_id) = (run, job)) THEN
        RETURN (SELECT store.error_of(errors) FROM store.runs WHERE id = run);
    END IF;
    RETURN (SELECT message #>> '{}' FROM store.events e,
                   LATERAL (SELECT store.read_json(pack_id, start, length) #> '{run, facets, errorMessage, message}') AS sent (message)
            WHERE (run_id, job_id) = (run, job) AND event_type IN ('FAIL', 'ABORT') AND jsonb_typeof(message) = 'string'
            ORDER BY event_time DESC, event_type DESC, e.id DESC LIMIT 1);
END $$;

-- The `jobType` facet of the last run to begin by a time that had sent one by then, or of a later job event.
CREATE FUNCTION store.job_type_by(job uuid, until timestamptz) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT kind FROM (
            SELECT * FROM (
                SELECT e.*, r.id FROM store.runs r CROSS JOIN LATERAL (
                    SELECT event_time, store.read_json(pack_id, start, length) #> '{job, facets, jobType}' FROM store.events
                    WHERE run_id = r.id AND job_id = job AND event_time <= until OFFSET 0) AS e (at, kind)
                WHERE r.job_id = job AND r.first_event_at <= until AND jsonb_typeof(kind) = 'object'
                ORDER BY r.first_event_at DESC FETCH FIRST ROW WITH TIES) AS of_runs
            UNION ALL
            SELECT * FROM (
                SELECT event_time, store.read_json(pack_id, start, length) #> '{job, facets, jobType}', id FROM store.events
                WHERE run_id IS NULL AND job_id = job AND event_time <= until OFFSET 0) AS e (at, kind, id)
            WHERE jsonb_typeof(kind) = 'object') AS sent
        ORDER BY at DESC, id DESC, kind LIMIT 1);
END $$;
