-- Joins of the facts and the catalog that the projector and the readers share.

CREATE FUNCTION store.is_failing(result jsonb) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN result @> '{"success": false}' AND lower(result ->> 'severity') IS DISTINCT FROM 'warn';

CREATE VIEW store.failing_tests AS SELECT run_id FROM store.latest_results WHERE store.is_failing(result) AND run_id IS NOT NULL;

-- A run and all below it.
CREATE FUNCTION store.family(run uuid) RETURNS TABLE (id uuid) STABLE
BEGIN ATOMIC
    WITH RECURSIVE below (id) AS (
        SELECT run
        UNION
        SELECT unnest(ARRAY(SELECT id FROM store.runs WHERE parent_run_id = below.id)) FROM below
    )
    SELECT id FROM below;
END;

CREATE FUNCTION store.latest_run(version uuid, wanted store.run_status, before timestamptz)
RETURNS SETOF store.job_version_runs STABLE
BEGIN ATOMIC
    SELECT * FROM store.job_version_runs WHERE version_id = version AND status = wanted AND at <= before
    ORDER BY at DESC, run_id DESC LIMIT 1;
END;

-- As a join, this may be planned to read all of a version's runs, where most versions have few.
CREATE FUNCTION store.runs_between(version uuid, wanted store.run_status[], since timestamptz, until timestamptz)
RETURNS SETOF store.job_version_runs STABLE
BEGIN ATOMIC
    SELECT * FROM store.job_version_runs WHERE version_id = version AND status = ANY (wanted) AND at BETWEEN since AND until OFFSET 0;
END;

-- Only the primary key serves this form. With `=`, the index by dataset looks as good where most datasets have few runs.
CREATE FUNCTION store.run_dataset(run uuid, job uuid, dataset uuid, as_output boolean) RETURNS SETOF store.run_datasets STABLE
BEGIN ATOMIC
    SELECT * FROM (SELECT * FROM store.run_datasets WHERE (run_id, is_output, dataset_id, job_id) >= (run, as_output, dataset, job) AND run_id <= run
                   ORDER BY run_id, is_output, dataset_id, job_id LIMIT 1) AS next
    WHERE (is_output, dataset_id, job_id) = (as_output, dataset, job);
END;

-- The status of a run, if this output of it is a write.
CREATE FUNCTION store.write_status(run uuid, job uuid, dataset uuid) RETURNS TABLE (status store.run_status) STABLE
BEGIN ATOMIC
    SELECT r.status FROM store.job_version_runs r JOIN store.outputs o ON (o.version_id, o.target_id) = (r.version_id, dataset)
    WHERE (r.run_id, r.job_id) = (run, job)
      AND (o.is_write OR (SELECT true FROM store.creations c WHERE (c.run_id, c.job_id, c.dataset_id, c.node_id) = (run, job, dataset, o.node_id)));
END;

-- The schemas that runs wrote without failing.
CREATE VIEW store.schemas_of_runs AS
SELECT schema_id, schema_at AS at, run_id AS by_id, job_id FROM store.run_datasets
WHERE schema_id IS NOT NULL AND (SELECT status <> 'failed' FROM store.write_status(run_id, job_id, dataset_id));

-- When, between two times, a run or another event first wrote a schema; and last, and which that was.
CREATE FUNCTION store.first_write(schema uuid, since timestamptz, until timestamptz) RETURNS TABLE (at timestamptz) STABLE
BEGIN ATOMIC
    (SELECT at FROM store.schemas_of_runs WHERE schema_id = schema AND at BETWEEN since AND until ORDER BY 1 LIMIT 1)
    UNION ALL
    (SELECT at FROM store.declared_schemas WHERE schema_id = schema AND at BETWEEN since AND until ORDER BY 1 LIMIT 1)
    ORDER BY 1 LIMIT 1;
END;

CREATE FUNCTION store.last_write(schema uuid, since timestamptz, until timestamptz) RETURNS TABLE (at timestamptz, by_id uuid) STABLE
BEGIN ATOMIC
    (SELECT at, by_id FROM store.schemas_of_runs WHERE schema_id = schema AND at BETWEEN since AND until ORDER BY 1 DESC, 2 DESC LIMIT 1)
    UNION ALL
    (SELECT at, event_id FROM store.declared_schemas WHERE schema_id = schema AND at BETWEEN since AND until ORDER BY 1 DESC, 2 DESC LIMIT 1)
    ORDER BY 1 DESC, 2 DESC LIMIT 1;
END;

-- The signs that a name existed, from one time to just before another: a run that did not fail read or changed it. If no
-- run accounts for its first sight, that came from another kind of event, or from a run that was pruned.
CREATE FUNCTION store.signs(dataset uuid, since timestamptz, until timestamptz) RETURNS TABLE (at timestamptz) STABLE
BEGIN ATOMIC
    SELECT d.first_seen FROM store.datasets d
    WHERE id = dataset AND first_seen > since AND first_seen < until AND (
        SELECT true FROM store.run_datasets u
        WHERE dataset_id = dataset AND is_output = ANY ('{false, true}') AND u.first_seen = d.first_seen LIMIT 1) IS NULL
    UNION ALL
    SELECT u.first_seen FROM store.run_datasets u
    WHERE dataset_id = dataset AND is_output = ANY ('{false, true}') AND first_seen >= since AND first_seen < until
      AND (SELECT status <> 'failed' AND (NOT u.is_output OR (
                      SELECT is_alive OR is_write FROM store.outputs WHERE (version_id, target_id) = (r.version_id, dataset)))
           FROM store.job_version_runs r WHERE (r.run_id, r.job_id) = (u.run_id, u.job_id));
END;
