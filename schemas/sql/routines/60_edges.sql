-- Edges between datasets and between their fields, under the names that were sent.

CREATE VIEW store.typed_jobs AS
SELECT j.id, j.namespace, j.name, type.normal ->> 'job_type' AS job_type
FROM store.visible_jobs j
LEFT JOIN store.visible_facets type ON type.id = store.facet_id(j.facets ->> 'jobType');

-- Each dataset with its canonical name, which costs nothing unless it is asked for.
CREATE VIEW store.ends AS
SELECT d.id, d.namespace, d.name, coalesce(n.node_id, d.id) AS node,
       coalesce(c.namespace, d.namespace) AS canonical_namespace, coalesce(c.name, d.name) AS canonical_name
FROM store.visible_datasets d
LEFT JOIN store.visible_nodes n ON n.dataset_id = d.id
LEFT JOIN store.visible_datasets c ON c.id = n.node_id;

-- Whether a version reads the dataset under any name.
CREATE FUNCTION store.is_input(version uuid, dataset uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM store.visible_job_version_datasets WHERE version_id = version AND NOT is_output AND dataset_id = dataset)
        OR coalesce((SELECT node_id FROM store.visible_nodes WHERE dataset_id = dataset), dataset) IN (
            SELECT coalesce((SELECT node_id FROM store.visible_nodes n WHERE n.dataset_id = d.dataset_id), d.dataset_id)
            FROM store.visible_job_version_datasets d WHERE version_id = version AND NOT is_output);
END $$;

-- Column lineage adds only the sources that nothing else names, and none beside a `lineage` facet.
CREATE FUNCTION store.claim_stands(evidence text, traits smallint, version uuid, source uuid) RETURNS boolean STABLE
RETURN evidence <> 'column_lineage' OR (traits & 128 = 0 AND NOT store.is_input(version, source));

-- From the best evidence to the least.
CREATE FUNCTION store.kinds_of_evidence() RETURNS text[] IMMUTABLE PARALLEL SAFE
RETURN ARRAY['lineage', 'rename', 'inputs', 'column_lineage'];

-- Who has sent each claim about a dataset.
CREATE VIEW store.claims AS
SELECT c.history_id, c.dataset_id, c.version_id, v.job_id, v.first_seen, v.last_seen,
       (SELECT traits FROM store.visible_job_version_datasets d
        WHERE (d.version_id, d.is_output, d.dataset_id) = (c.version_id, true, c.dataset_id)) AS traits
FROM store.job_version_claims c
JOIN store.visible_job_versions v ON v.id = c.version_id
WHERE v.last_seen IS NOT NULL;

-- Whether no other version of the job has this output. Among many writers it does not look, and says no.
CREATE FUNCTION store.writes_alone(version uuid, job uuid, dataset uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT count(*) < 20 AND count(*) FILTER (WHERE job_id = job) = 0
            FROM (SELECT v.job_id FROM store.visible_job_version_datasets d CROSS JOIN LATERAL (
                      SELECT job_id FROM store.visible_job_versions WHERE id = d.version_id AND last_seen IS NOT NULL OFFSET 0) v
                  WHERE dataset_id = dataset AND is_output AND version_id <> version LIMIT 20) AS others);
END $$;

-- An edge that `is_sole` has no other sighting. It is worked out only for wide versions, whose pairs are many.
CREATE VIEW store.edge_sightings AS
SELECT s.namespace AS source_namespace, s.name AS source_name, t.namespace AS target_namespace, t.name AS target_name,
       j.namespace AS job_namespace, j.name AS job_name, j.job_type, s.id AS source_id, t.id AS target_id,
       v.first_seen, pairs.last_seen, 'inputs' AS evidence, judged.is_current,
       v.size > 50 AND output.traits & 16 = 0 AND store.writes_alone(v.id, v.job_id, output.dataset_id) AS is_sole
FROM store.visible_job_versions v
JOIN store.visible_job_version_datasets input ON input.version_id = v.id AND NOT input.is_output
JOIN store.visible_job_version_datasets output ON output.version_id = v.id AND output.is_output AND output.traits & 192 = 64
JOIN store.visible_datasets s ON s.id = input.dataset_id
JOIN store.visible_datasets t ON t.id = output.dataset_id
JOIN store.typed_jobs j ON j.id = v.job_id
CROSS JOIN LATERAL (
    SELECT CASE WHEN (SELECT true FROM store.visible_runs WHERE parent_run_id = v.latest_run_id LIMIT 1)
                THEN store.last_undelegated(v.id, output.dataset_id) ELSE v.last_seen END AS last_seen OFFSET 0) AS pairs
-- The offset makes it one call for each output, and none if no column needs it.
CROSS JOIN LATERAL (SELECT store.is_current(v.id, output.dataset_id, true, NULL) AS is_current OFFSET 0) AS judged
WHERE NOT v.is_explicit AND pairs.last_seen IS NOT NULL
UNION ALL
SELECT s.namespace, s.name, t.namespace, t.name, j.namespace, j.name, j.job_type, s.id, t.id,
       c.first_seen, c.last_seen, e.evidence, store.is_current(c.version_id, c.dataset_id, false, NULL), false
FROM store.visible_claimed_edges e
JOIN store.claims c ON c.history_id = e.history_id AND c.dataset_id = e.target_id
JOIN store.visible_datasets s ON s.id = e.source_id
JOIN store.visible_datasets t ON t.id = e.target_id
LEFT JOIN store.typed_jobs j ON j.id = c.job_id
WHERE store.claim_stands(e.evidence, c.traits, c.version_id, e.source_id);

-- Grouping reads every row before it gives the first, so the edges that need none come first. The outer SELECT is
-- for the security barrier, which Postgres ignores on a view that is nothing but a UNION ALL.
CREATE OR REPLACE VIEW lineage.dataset_edges AS SELECT * FROM (
SELECT source_namespace, source_name, target_namespace, target_name, job_namespace, job_name, job_type,
       last_seen, false AS is_explicit, is_current, first_seen, evidence,
       (SELECT canonical_namespace FROM store.ends WHERE id = source_id) AS source_canonical_namespace,
       (SELECT canonical_name FROM store.ends WHERE id = source_id) AS source_canonical_name,
       (SELECT canonical_namespace FROM store.ends WHERE id = target_id) AS target_canonical_namespace,
       (SELECT canonical_name FROM store.ends WHERE id = target_id) AS target_canonical_name
FROM store.edge_sightings WHERE is_sole
UNION ALL
SELECT source_namespace, source_name, target_namespace, target_name, job_namespace, job_name, job_type,
       max(last_seen) AS last_seen, evidence = 'lineage' AS is_explicit, bool_or(is_current) AS is_current,
       min(first_seen) AS first_seen,
       (store.kinds_of_evidence())[min(array_position(store.kinds_of_evidence(), evidence))] AS evidence,
       (SELECT canonical_namespace FROM store.ends WHERE id = source_id) AS source_canonical_namespace,
       (SELECT canonical_name FROM store.ends WHERE id = source_id) AS source_canonical_name,
       (SELECT canonical_namespace FROM store.ends WHERE id = target_id) AS target_canonical_namespace,
       (SELECT canonical_name FROM store.ends WHERE id = target_id) AS target_canonical_name
FROM store.edge_sightings WHERE NOT is_sole
GROUP BY 1, 2, 3, 4, 5, 6, 7, 9, source_id, target_id) AS edges;

CALL store.describe('dataset_edges', 'Every way in which a dataset has fed another. For one run the best evidence wins: its `lineage` facet, else the pairs of the runs below it, else each input with each output. A RENAME is an edge, and so is a source that only `columnLineage` names.',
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
    'evidence', 'lineage, rename, inputs or column_lineage.',
    'source_canonical_namespace', 'The namespace that goes with `source_canonical_name`.',
    'source_canonical_name', 'The canonical name of the source.',
    'target_canonical_namespace', 'The namespace that goes with `target_canonical_name`.',
    'target_canonical_name', 'The canonical name of the target.');

-- The fields that a RENAME carries over: the old name's, else those written into it, else those of the name that it
-- had before, else the new name's.
CREATE FUNCTION store.carried_fields(source uuid, target uuid) RETURNS SETOF text LANGUAGE plpgsql STABLE ROWS 10 AS $$
DECLARE
    level uuid[] := ARRAY(SELECT node FROM store.ends WHERE id = source);
    visited uuid[] := level;
    datasets uuid[];
    fields text[];
BEGIN
    WHILE level <> '{}' LOOP
        datasets := ARRAY(SELECT m.id FROM unnest(level) AS node CROSS JOIN store.members(node) m);
        fields := coalesce(
            (SELECT array_agg(field) FROM unnest(level) AS node, unnest(store.field_names(node)) AS field),
            (SELECT array_agg(target_field) FROM store.visible_column_edges
             WHERE target_id = ANY (datasets) AND target_field IS NOT NULL));
        EXIT WHEN fields IS NOT NULL;
        level := ARRAY(SELECT (SELECT node FROM store.ends WHERE id = source_id) FROM store.visible_claimed_edges
                       WHERE target_id = ANY (datasets) AND evidence = 'rename'
                       EXCEPT SELECT unnest(visited));
        visited := visited || level;
    END LOOP;
    RETURN QUERY SELECT DISTINCT unnest(coalesce(fields, store.field_names((SELECT node FROM store.ends WHERE id = target))));
END $$;

CREATE VIEW store.renamed_columns AS
SELECT e.history_id, e.source_id, field AS source_field, e.target_id, field AS target_field,
       'DIRECT' AS type, 'IDENTITY' AS subtype, false AS masking, false AS is_stated, true AS is_rename
FROM store.visible_claimed_edges e CROSS JOIN store.carried_fields(e.source_id, e.target_id) AS field
WHERE e.evidence = 'rename';

CREATE VIEW store.claimed_columns AS
SELECT history_id, source_id, source_field, target_id, target_field, type, subtype, masking, is_stated, false AS is_rename
FROM store.visible_column_edges;

CREATE VIEW store.column_sightings AS
SELECT s.namespace AS source_namespace, s.name AS source_name, t.namespace AS target_namespace, t.name AS target_name, e.*
FROM store.claimed_columns e JOIN store.visible_datasets s ON s.id = e.source_id JOIN store.visible_datasets t ON t.id = e.target_id
UNION ALL
SELECT s.namespace, s.name, t.namespace, t.name, e.*
FROM store.renamed_columns e JOIN store.visible_datasets s ON s.id = e.source_id JOIN store.visible_datasets t ON t.id = e.target_id;

CREATE OR REPLACE VIEW lineage.column_edges AS
SELECT e.source_namespace, e.source_name, e.source_field, e.target_namespace, e.target_name, e.target_field,
       j.namespace AS job_namespace, j.name AS job_name, j.job_type, e.type, e.subtype, e.masking,
       max(c.last_seen) AS last_seen, e.is_stated AS is_explicit, bool_or(judged.is_current) AS is_current,
       min(c.first_seen) AS first_seen,
       (SELECT canonical_namespace FROM store.ends WHERE id = e.source_id) AS source_canonical_namespace,
       (SELECT canonical_name FROM store.ends WHERE id = e.source_id) AS source_canonical_name,
       (SELECT canonical_namespace FROM store.ends WHERE id = e.target_id) AS target_canonical_namespace,
       (SELECT canonical_name FROM store.ends WHERE id = e.target_id) AS target_canonical_name
FROM store.column_sightings e
JOIN store.claims c ON c.history_id = e.history_id AND c.dataset_id = e.target_id
LEFT JOIN store.typed_jobs j ON j.id = c.job_id
CROSS JOIN LATERAL (SELECT store.is_current(c.version_id, c.dataset_id, false, NULL) AS is_current OFFSET 0) AS judged
WHERE e.is_stated OR e.is_rename OR c.traits & 128 = 0
GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, e.is_stated, e.source_id, e.target_id;

CALL store.describe('column_edges', 'Every way in which a field has fed another, from `columnLineage`. Where a run has sent the `lineage` facet for a target, its edges stand in their place. A RENAME carries each field over.',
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
    'target_canonical_name', 'The canonical name of the target.');

CALL store.expose('store.is_input', 'store.writes_alone', 'store.carried_fields');
