-- Edges between datasets and between their fields, under the names that were sent.
--
-- Several versions of a job may give one edge. Grouping reads every row before it gives the first, so the edges that
-- need none come apart. Canonical names are joined once for both parts; a `_node` is null where the name as sent is canonical.
-- It is no part of a group's key, since two versions may differ in it while the projector moves a dataset.

-- From the best evidence to the least.
CREATE FUNCTION store.kinds_of_evidence() RETURNS text[] IMMUTABLE PARALLEL SAFE
RETURN ARRAY['site', 'lineage', 'rename', 'inputs', 'column_lineage', 'sql'];

CREATE VIEW store.visible_outputs AS
SELECT o.source_set, o.column_set, o.first_seen, o.last_seen, o.is_current, o.is_only, nullif(o.node_id, t.id) AS target_node,
       t.namespace AS target_namespace, t.name AS target_name, j.namespace AS job_namespace, j.name AS job_name, j.job_type
FROM store.outputs o
JOIN store.visible_datasets t ON t.id = o.target_id
LEFT JOIN store.jobs j ON j.id = o.job_id
WHERE store.may_read(coalesce(j.namespace, t.namespace), (SELECT store.limits()));

CREATE VIEW store.edge_sightings AS
SELECT o.*, e.evidence, s.namespace AS source_namespace, s.name AS source_name, nullif(e.source_node, s.id) AS source_node
FROM store.visible_outputs o JOIN store.output_sources e ON e.set_id = o.source_set JOIN store.visible_datasets s ON s.id = e.source_id;

CREATE OR REPLACE VIEW lineage.dataset_edges AS
SELECT source_namespace, source_name, target_namespace, target_name, job_namespace, job_name, job_type,
       edges.last_seen, evidence = 'lineage' AS is_explicit, is_current, edges.first_seen, evidence,
       coalesce(s.namespace, source_namespace) AS source_canonical_namespace, coalesce(s.name, source_name) AS source_canonical_name,
       coalesce(t.namespace, target_namespace) AS target_canonical_namespace, coalesce(t.name, target_name) AS target_canonical_name
FROM (SELECT source_namespace, source_name, target_namespace, target_name, job_namespace, job_name, job_type,
             source_node, target_node, last_seen, is_current, first_seen, evidence
      FROM store.edge_sightings WHERE is_only
      UNION ALL
      SELECT source_namespace, source_name, target_namespace, target_name, job_namespace, job_name, job_type,
             min(source_node::text)::uuid, min(target_node::text)::uuid, max(last_seen), bool_or(is_current), min(first_seen),
             (store.kinds_of_evidence())[min(array_position(store.kinds_of_evidence(), evidence))]
      FROM store.edge_sightings WHERE NOT is_only
      GROUP BY 1, 2, 3, 4, 5, 6, 7, evidence = 'lineage') AS edges
LEFT JOIN store.datasets s ON s.id = CASE WHEN (SELECT store.is_unlimited()) THEN source_node ELSE store.shown_as(source_node, (SELECT store.limits())) END
LEFT JOIN store.datasets t ON t.id = CASE WHEN (SELECT store.is_unlimited()) THEN target_node ELSE store.shown_as(target_node, (SELECT store.limits())) END;

CALL store.describe('dataset_edges', 'Every way in which a dataset has fed another. For one run the best evidence wins: its `lineage` facet, else the pairs of the runs below it, else each input with each output. A RENAME is an edge, and so is a source that only `columnLineage` names. What the site hides gives none.',
    'source_namespace', 'The namespace of the dataset that was read.',
    'source_name', 'Its name, as sent.',
    'target_namespace', 'The namespace of the dataset that was written.',
    'target_name', 'Its name, as sent.',
    'job_namespace', 'The namespace of the job; null if the facet came on an input or in a dataset event.',
    'job_name', 'The name of that job.',
    'job_type', 'The type of that job, such as TEST.',
    'last_seen', 'The time of the latest event of any run with this edge, or of the latest other event that has it.',
    'is_explicit', 'Whether it comes from the `lineage` facet.',
    'is_current', 'Whether the job still writes the target this way.',
    'first_seen', 'The time of the earliest event of any run with this edge.',
    'evidence', 'lineage, rename, inputs, column_lineage, or site for one that an annotation adds, whose times are when it was added.',
    'source_canonical_namespace', 'The namespace that goes with `source_canonical_name`.',
    'source_canonical_name', 'The canonical name of the source.',
    'target_canonical_namespace', 'The namespace that goes with `target_canonical_name`.',
    'target_canonical_name', 'The canonical name of the target.');

CREATE VIEW store.column_sightings AS
SELECT o.*, e.source_field, e.target_field, e.type, e.subtype, e.masking, e.is_stated, s.namespace AS source_namespace,
       CASE WHEN e.is_stated THEN 'lineage' WHEN e.is_carried THEN 'rename' WHEN e.is_inferred THEN 'sql' ELSE 'column_lineage' END AS evidence,
       s.name AS source_name, nullif(e.source_node, s.id) AS source_node
FROM store.visible_outputs o JOIN store.output_columns e ON e.set_id = o.column_set JOIN store.visible_datasets s ON s.id = e.source_id;

CREATE OR REPLACE VIEW lineage.column_edges AS
SELECT source_namespace, source_name, source_field, target_namespace, target_name, target_field, job_namespace, job_name,
       job_type, type, subtype, masking, edges.last_seen, is_stated AS is_explicit, is_current, edges.first_seen,
       coalesce(s.namespace, source_namespace) AS source_canonical_namespace, coalesce(s.name, source_name) AS source_canonical_name,
       coalesce(t.namespace, target_namespace) AS target_canonical_namespace, coalesce(t.name, target_name) AS target_canonical_name,
       evidence
FROM (SELECT source_namespace, source_name, source_field, target_namespace, target_name, target_field, job_namespace, job_name,
             job_type, type, subtype, masking, is_stated, source_node, target_node, last_seen, is_current, first_seen, evidence
      FROM store.column_sightings WHERE is_only
      UNION ALL
      SELECT source_namespace, source_name, source_field, target_namespace, target_name, target_field, job_namespace, job_name,
             job_type, type, subtype, masking, is_stated, min(source_node::text)::uuid, min(target_node::text)::uuid,
             max(last_seen), bool_or(is_current), min(first_seen),
             (store.kinds_of_evidence())[min(array_position(store.kinds_of_evidence(), evidence))]
      FROM store.column_sightings WHERE NOT is_only
      GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13) AS edges
LEFT JOIN store.datasets s ON s.id = CASE WHEN (SELECT store.is_unlimited()) THEN source_node ELSE store.shown_as(source_node, (SELECT store.limits())) END
LEFT JOIN store.datasets t ON t.id = CASE WHEN (SELECT store.is_unlimited()) THEN target_node ELSE store.shown_as(target_node, (SELECT store.limits())) END;

CALL store.describe('column_edges', 'Every way in which a field has fed another, from `columnLineage`. Where a run has sent the `lineage` facet for a target, its edges stand in their place. A RENAME carries each field over. Where a run has sent neither, they are worked out from its SQL.',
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
    'last_seen', 'The time of the latest event of any run with this edge, or of the latest other event that has it.',
    'is_explicit', 'Whether it comes from the `lineage` facet.',
    'is_current', 'Whether the job still writes the target this way.',
    'first_seen', 'The time of the earliest event of any run with this edge.',
    'source_canonical_namespace', 'The namespace that goes with `source_canonical_name`.',
    'source_canonical_name', 'The canonical name of the source.',
    'target_canonical_namespace', 'The namespace that goes with `target_canonical_name`.',
    'target_canonical_name', 'The canonical name of the target.',
    'evidence', 'lineage, rename, column_lineage or sql.');
