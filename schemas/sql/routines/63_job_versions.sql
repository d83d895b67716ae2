-- A job's versions as people mean them: stored versions that differ only in facets are one here.

CREATE VIEW store.listed_versions AS
SELECT j.namespace, j.name, v.id, v.first_seen, v.last_seen, v.latest_run_id, listed.version_id
FROM store.visible_job_versions v
JOIN store.visible_jobs j ON j.id = v.job_id
CROSS JOIN LATERAL (
    SELECT left(encode(sha256(uuid_send(v.job_id) || string_agg(boolsend(is_output) || uuid_send(dataset_id), ''
                                                                ORDER BY is_output, dataset_id)), 'hex'), 32)::uuid
    FROM store.visible_job_version_datasets WHERE version_id = v.id AND traits & 64 <> 0) AS listed (version_id)
WHERE v.last_seen IS NOT NULL AND listed.version_id IS NOT NULL;

CREATE OR REPLACE VIEW lineage.job_versions AS
SELECT namespace, name, version_id, min(first_seen) AS first_seen, max(last_seen) AS last_seen,
       (array_agg((SELECT id FROM store.visible_runs WHERE id = latest_run_id) ORDER BY last_seen DESC, latest_run_id DESC))[1]
           AS latest_run_id
FROM store.listed_versions
GROUP BY namespace, name, version_id;

CALL store.describe('job_versions', 'Each distinct set of inputs and outputs that a run or job event of a job has had.',
    'namespace', 'The namespace of the job.',
    'name', 'The name of the job.',
    'version_id', 'A hash of the job and those datasets.',
    'first_seen', 'The time of the earliest event of any run with this version.',
    'last_seen', 'The time of the latest.',
    'latest_run_id', 'The run of that event, if it has one.');

CREATE OR REPLACE VIEW lineage.job_version_datasets AS
SELECT DISTINCT v.namespace AS job_namespace, v.name AS job_name, v.version_id,
       CASE WHEN m.is_output THEN 'output' ELSE 'input' END AS direction, d.namespace, d.name
FROM store.listed_versions v
JOIN store.visible_job_version_datasets m ON m.version_id = v.id AND m.traits & 64 <> 0
JOIN store.visible_datasets d ON d.id = m.dataset_id;

CALL store.describe('job_version_datasets', 'The inputs and outputs of each job version. Ask by job: a version alone has no index.',
    'job_namespace', 'The namespace of the job.',
    'job_name', 'The name of the job.',
    'version_id', 'The version, as in `job_versions`.',
    'direction', 'input or output.',
    'namespace', 'The namespace of the dataset.',
    'name', 'The name of the dataset.');
