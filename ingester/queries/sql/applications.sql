-- Those of these jobs that are statements of an application, and its name. $3 has the job type of each integration's applications.
SELECT job.*, j.parent_name FROM unnest($1::text[], $2::text[]) AS job (namespace, name) CROSS JOIN LATERAL (
    SELECT parent_name FROM lineage.jobs
    WHERE namespace = job.namespace AND name = job.name AND job_type <> $3::text::jsonb ->> integration OFFSET 0) j
