-- Owners, tags, source code and data quality.

CREATE FUNCTION store.names_owner(ownership jsonb, owner text) RETURNS boolean STABLE PARALLEL SAFE
RETURN (ownership -> 'owners' @> jsonb_build_array(jsonb_build_object('name', owner))) IS TRUE;

CREATE OR REPLACE VIEW lineage.dataset_owners AS
SELECT * FROM (
    SELECT d.namespace, d.name, o.name AS owner, o.type, NULL::text AS source
    FROM store.visible_datasets d
    JOIN store.dataset_facets f ON f.owner_id = d.id AND f.name = 'ownership'
    CROSS JOIN jsonb_to_recordset(f.normal -> 'owners') AS o (name text, type text)
    UNION ALL
    SELECT d.namespace, d.name, owner, NULL, 'site'
    FROM store.visible_datasets d JOIN store.annotated_members a ON a.dataset_id = d.id CROSS JOIN unnest(a.owners) AS owner
    WHERE NOT store.names_owner((SELECT normal FROM store.dataset_facets WHERE owner_id = d.id AND name = 'ownership'), owner)) AS sent_or_added;

CALL store.describe('dataset_owners', 'The owners in the latest `ownership` facet of each dataset, and those that the site adds.',
    'namespace', 'The namespace of the dataset.',
    'name', 'The name of the dataset.',
    'owner', 'The name of the owner.',
    'type', 'The kind of ownership, such as MAINTAINER.',
    'source', '`site` if only an annotation gives it; else null.');

CREATE OR REPLACE VIEW lineage.job_owners AS
SELECT * FROM (
    SELECT j.namespace, j.name, o.name AS owner, o.type, NULL::text AS source
    FROM store.visible_jobs j
    JOIN store.job_facets f ON f.owner_id = j.id AND f.name = 'ownership'
    CROSS JOIN jsonb_to_recordset(f.normal -> 'owners') AS o (name text, type text)
    UNION ALL
    SELECT j.namespace, j.name, owner, NULL, 'site'
    FROM store.visible_jobs j JOIN store.annotated a ON a.id = j.id AND a.of_job CROSS JOIN unnest(a.owners) AS owner
    WHERE NOT store.names_owner((SELECT normal FROM store.job_facets WHERE owner_id = j.id AND name = 'ownership'), owner)) AS sent_or_added;

CALL store.describe('job_owners', 'The owners in the latest `ownership` facet of each job, and those that the site adds.',
    'namespace', 'The namespace of the job.',
    'name', 'The name of the job.',
    'owner', 'The name of the owner.',
    'type', 'The kind of ownership, such as MAINTAINER.',
    'source', '`site` if only an annotation gives it; else null.');

CREATE OR REPLACE VIEW lineage.dataset_tags AS
SELECT * FROM (
    SELECT d.namespace, d.name, t.field, t.key, t.value, t.source
    FROM store.visible_datasets d
    JOIN store.dataset_facets f ON f.owner_id = d.id AND f.name = 'tags'
    CROSS JOIN jsonb_to_recordset(f.normal -> 'tags') AS t (field text, key text, value text, source text)
    WHERE NOT EXISTS (SELECT FROM store.annotated) OR (
        SELECT true FROM store.site_tags s
        WHERE s.id = coalesce((SELECT node_id FROM store.nodes WHERE dataset_id = d.id), d.id) AND NOT s.of_job AND s.key = t.key
          AND s.field IS NOT DISTINCT FROM t.field LIMIT 1) IS NULL
    UNION ALL
    SELECT d.namespace, d.name, t.field, t.key, t.value, 'site'
    FROM store.visible_datasets d JOIN store.annotated_members a ON a.dataset_id = d.id JOIN store.site_tags t ON t.id = a.id AND NOT t.of_job) AS sent_or_added;

CALL store.describe('dataset_tags', 'The tags in the latest `tags` facet of each dataset, and those of the site, which replace any with their key.',
    'namespace', 'The namespace of the dataset.',
    'name', 'The name of the dataset.',
    'field', 'The field that is tagged; null for the whole dataset.',
    'key', 'The key of the tag.',
    'value', 'Its value.',
    'source', 'Who or what set it; `site` for an annotation.');

CREATE OR REPLACE VIEW lineage.job_tags AS
SELECT * FROM (
    SELECT j.namespace, j.name, t.key, t.value, t.source
    FROM store.visible_jobs j
    JOIN store.job_facets f ON f.owner_id = j.id AND f.name = 'tags'
    CROSS JOIN jsonb_to_recordset(f.normal -> 'tags') AS t (key text, value text, source text)
    WHERE (SELECT t.key = ANY (tag_keys) FROM store.annotated WHERE id = j.id AND of_job) IS NOT TRUE
    UNION ALL
    SELECT j.namespace, j.name, t.key, t.value, 'site' FROM store.visible_jobs j JOIN store.site_tags t ON t.id = j.id AND t.of_job) AS sent_or_added;

CALL store.describe('job_tags', 'The tags in the latest `tags` facet of each job, and those of the site, which replace any with their key.',
    'namespace', 'The namespace of the job.',
    'name', 'The name of the job.',
    'key', 'The key of the tag.',
    'value', 'Its value.',
    'source', 'Who or what set it; `site` for an annotation.');

CREATE OR REPLACE VIEW lineage.run_tags AS
SELECT r.id AS run_id, t.key, t.value, t.source
FROM store.visible_runs r
JOIN store.run_facets f ON f.run_id = r.id AND f.facet = 'tags' AND f.has_tags
CROSS JOIN jsonb_to_recordset(nullif(f.body -> 'tags', 'null')) AS t (key text, value text, source text);

CALL store.describe('run_tags', 'The tags in the latest `tags` facet of each run.',
    'run_id', 'The run.',
    'key', 'The key of the tag.',
    'value', 'Its value.',
    'source', 'Who or what set it.');

CREATE OR REPLACE VIEW lineage.job_code_locations AS
SELECT j.namespace, j.name, f.normal ->> 'type' AS type, f.normal ->> 'url' AS url,
       f.normal ->> 'repoUrl' AS repo_url, f.normal ->> 'path' AS path, f.normal ->> 'version' AS version,
       f.normal ->> 'tag' AS tag, f.normal ->> 'branch' AS branch
FROM store.visible_jobs j
JOIN store.job_facets f ON f.owner_id = j.id AND f.name = 'sourceCodeLocation'
WHERE f.normal IS NOT NULL;

CALL store.describe('job_code_locations', 'Where the code of each job is, from its latest `sourceCodeLocation` facet.',
    'namespace', 'The namespace of the job.',
    'name', 'The name of the job.',
    'type', 'The version control system, such as git.',
    'url', 'The full address of the file.',
    'repo_url', 'The address of the repository.',
    'path', 'The path within the repository.',
    'version', 'The revision that was deployed.',
    'tag', 'Its tag.',
    'branch', 'Its branch.');

CREATE OR REPLACE VIEW lineage.quality_assertions AS
SELECT f.namespace, f.name, coalesce(f.result ->> 'name', f.result ->> 'assertion') AS test,
       f.result ->> 'assertion' AS assertion, f.result ->> 'column' AS field,
       (f.result ->> 'success')::boolean AS success, f.result ->> 'severity' AS severity,
       f.result ->> 'expected' AS expected, f.result ->> 'actual' AS actual,
       store.time_of(f.sort_key) AS event_time, f.run_id, f.job_namespace, f.job_name
FROM store.visible_test_results f
WHERE f.test_id <> store.nil_id();

CALL store.describe('quality_assertions', 'The latest result of each test, for each dataset and field, from `dataQualityAssertions` and the `test` run facet. Tests without a name are told apart by their job. Within one event, a failure beats a pass.',
    'namespace', 'The namespace of the dataset; null if the `test` facet came with no clear one.',
    'name', 'The name of the dataset.',
    'test', 'The name of the test, else its `assertion`.',
    'assertion', 'The kind of test, such as not_null.',
    'field', 'The field that was tested; null for the whole dataset.',
    'success', 'Whether it passed.',
    'severity', 'How much a failure matters, such as error or warn.',
    'expected', 'The value that it expected.',
    'actual', 'The value that it found.',
    'event_time', 'The time of the event that reported it.',
    'run_id', 'The run of that event, if it has one.',
    'job_namespace', 'The namespace of the job that the event names, unless it has been pruned.',
    'job_name', 'The name of that job.');

CREATE OR REPLACE VIEW lineage.quality_metrics AS
SELECT f.namespace, f.name, (f.result ->> 'rows')::bigint AS row_count, (f.result ->> 'bytes')::bigint AS byte_count,
       (f.result ->> 'files')::bigint AS file_count, store.time_of(f.sort_key) AS event_time, f.run_id
FROM store.visible_test_results f
WHERE f.test_id = store.nil_id() AND f.result IS NOT NULL;

CALL store.describe('quality_metrics', 'The latest `dataQualityMetrics` facet of each dataset, wherever in an event it was sent.',
    'namespace', 'The namespace of the dataset.',
    'name', 'The name of the dataset.',
    'row_count', 'How many rows it had.',
    'byte_count', 'How many bytes.',
    'file_count', 'How many files.',
    'event_time', 'The time of the event that reported it.',
    'run_id', 'The run of that event, if it has one.');

CREATE OR REPLACE VIEW lineage.column_metrics AS
SELECT f.namespace, f.name, c.*, store.time_of(f.sort_key) AS event_time, f.run_id
FROM store.visible_test_results f
CROSS JOIN jsonb_to_recordset(f.result -> 'columns') AS c (
    field text, null_count bigint, distinct_count bigint, count numeric, sum numeric, min numeric, max numeric,
    quantiles jsonb)
WHERE f.test_id = store.nil_id();

CALL store.describe('column_metrics', 'What the facet behind `quality_metrics` says of each field.',
    'namespace', 'The namespace of the dataset.',
    'name', 'The name of the dataset.',
    'field', 'The name of the field.',
    'null_count', 'How many of its values were null.',
    'distinct_count', 'How many were distinct.',
    'count', 'How many there were.',
    'sum', 'Their sum.',
    'min', 'The least.',
    'max', 'The greatest.',
    'quantiles', 'An object that maps each fraction to its value.',
    'event_time', 'The time of the event that reported it.',
    'run_id', 'The run of that event, if it has one.');
