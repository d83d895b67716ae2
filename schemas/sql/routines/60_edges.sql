-- Edges between datasets and between their fields, under the names that were sent.

CREATE VIEW store.typed_jobs AS
SELECT j.id, j.namespace, j.name, type.normal ->> 'job_type' AS job_type
FROM store.jobs j
LEFT JOIN store.facets type ON type.id = store.facet_id(j.facets ->> 'jobType');

CREATE OR REPLACE VIEW lineage.dataset_edges AS
SELECT s.namespace AS source_namespace, s.name AS source_name, t.namespace AS target_namespace, t.name AS target_name,
       j.namespace AS job_namespace, j.name AS job_name, j.job_type, max(f.last_seen) AS last_seen,
       false AS is_explicit
FROM store.flows f
JOIN store.flow_datasets input ON input.flow_id = f.id AND NOT input.is_output
JOIN store.flow_datasets output ON output.flow_id = f.id AND output.is_output
JOIN store.datasets s ON s.id = input.dataset_id
JOIN store.datasets t ON t.id = output.dataset_id
JOIN store.typed_jobs j ON j.id = f.job_id
WHERE NOT EXISTS (SELECT FROM store.stated_edges WHERE target_id = output.dataset_id AND job_id = f.job_id)
GROUP BY 1, 2, 3, 4, 5, 6, 7
UNION ALL
SELECT s.namespace, s.name, t.namespace, t.name, j.namespace, j.name, j.job_type, max(n.last_seen), true
FROM store.stated_edges e
JOIN store.facet_history n ON n.id = e.history_id
JOIN store.datasets s ON s.id = e.source_id
JOIN store.datasets t ON t.id = e.target_id
LEFT JOIN store.typed_jobs j ON j.id = e.job_id
WHERE e.source_id <> store.nobody()
GROUP BY 1, 2, 3, 4, 5, 6, 7;

CALL store.describe('dataset_edges', 'Each input paired with each output of one run and job, or of one job event. Where a job has sent the `lineage` facet for a target, its edges stand in their place.',
    'source_namespace', 'The namespace of the dataset that was read.',
    'source_name', 'Its name, as sent.',
    'target_namespace', 'The namespace of the dataset that was written.',
    'target_name', 'Its name, as sent.',
    'job_namespace', 'The namespace of the job; null if the facet came on an input or in a dataset event.',
    'job_name', 'The name of that job.',
    'job_type', 'The type of that job, such as TEST.',
    'last_seen', 'The time of the latest event that names any dataset in a run with this edge, or that states the edge.',
    'is_explicit', 'Whether it comes from the `lineage` facet.');

CREATE VIEW store.shown_column_edges AS
SELECT e.*, (SELECT last_seen FROM store.facet_history WHERE id = e.history_id) AS last_seen
FROM store.column_edges e
WHERE e.is_stated OR (SELECT true FROM store.stated_edges WHERE target_id = e.target_id AND job_id = e.job_id LIMIT 1) IS NULL;

CREATE OR REPLACE VIEW lineage.column_edges AS
SELECT s.namespace AS source_namespace, s.name AS source_name, e.source_field,
       t.namespace AS target_namespace, t.name AS target_name, e.target_field,
       j.namespace AS job_namespace, j.name AS job_name, j.job_type, e.type, e.subtype, e.masking,
       max(e.last_seen) AS last_seen, e.is_stated AS is_explicit
FROM store.shown_column_edges e
JOIN store.datasets s ON s.id = e.source_id
JOIN store.datasets t ON t.id = e.target_id
LEFT JOIN store.typed_jobs j ON j.id = e.job_id
GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, e.is_stated;

CALL store.describe('column_edges', 'Every way in which a field has fed another, from `columnLineage`. Where a job has sent the `lineage` facet for a target, its edges stand in their place.',
    'source_namespace', 'The namespace of the dataset that was read.',
    'source_name', 'Its name, as sent. It need not be an input of any event.',
    'source_field', 'The field that was read.',
    'target_namespace', 'The namespace of the dataset that was written.',
    'target_name', 'Its name, as sent.',
    'target_field', 'The field that was written; null if the source bears on the whole dataset, as a filter does.',
    'job_namespace', 'The namespace of the job; null if the facet came on an input or in a dataset event.',
    'job_name', 'The name of that job.',
    'job_type', 'The type of that job, such as TEST.',
    'type', 'DIRECT or INDIRECT. The old IDENTITY and MASKED are read as DIRECT; any other text is as sent.',
    'subtype', 'IDENTITY, TRANSFORMATION, AGGREGATION, JOIN, FILTER and so on.',
    'masking', 'Whether the value is hidden on the way, as by a hash.',
    'last_seen', 'The time of the latest event that shows it.',
    'is_explicit', 'Whether it comes from the `lineage` facet.');
