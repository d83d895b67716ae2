-- Datasets, with their last write and whether they are gone.

CREATE OR REPLACE VIEW lineage.datasets AS
SELECT d.namespace, d.name, coalesce(site.description, about.normal ->> 'description') AS description, d.first_seen, d.last_seen,
       d.canonical_namespace, d.canonical_name, s.written_at AS last_written_at,
       CASE WHEN (SELECT store.is_unlimited()) OR store.may_see_run(s.written_by, (SELECT store.limits())) THEN s.written_by END
           AS last_write_run_id,
       s.dropped_at, s.row_count, s.row_count_at, s.version, site.is_hidden IS TRUE AS is_hidden, e.expected_at AS expected_by
FROM store.named_datasets d
LEFT JOIN store.node_states s ON s.node_id = d.node_id
LEFT JOIN store.expected_writes e ON e.node_id = d.node_id
LEFT JOIN store.dataset_facets about ON about.owner_id = d.id AND about.name = 'documentation'
LEFT JOIN store.described site ON site.id = d.node_id AND NOT site.of_job
WHERE d.first_seen IS NOT NULL;

CALL store.describe('datasets', 'Every dataset that an event has named as its input, output or subject. Writes, drops and row counts are shared by all that have one canonical name.',
    'namespace', 'Its namespace, as sent.',
    'name', 'Its name, as sent.',
    'description', 'The site''s, else that of its `documentation` facet.',
    'first_seen', 'The time of the earliest event that names it.',
    'last_seen', 'The time of the latest event that names it.',
    'canonical_namespace', 'The namespace that goes with `canonical_name`.',
    'canonical_name', 'Its least TABLE alias; else the name of the one table that has it as LOCATION; else its own, after a site''s rules. A name with several spellings is given in its normal form.',
    'last_written_at', 'The latest end of a successful run that names it as an output, or RUNNING of a stream that does. A DROP is no write, and neither is a CREATE with no inputs of a dataset that exists.',
    'last_write_run_id', 'That run, unless it has been pruned.',
    'dropped_at', 'When it was dropped or renamed away, unless that failed or it has been written since.',
    'row_count', 'The later of its `dataQualityMetrics` count and the count of the last successful write that gave one, or that a RENAME carried over. A write that appends counts only its own rows.',
    'row_count_at', 'When that count was taken.',
    'version', 'The `datasetVersion` of that last successful write, if it gave one.',
    'is_hidden', 'Whether the site has left it out of edges, search, lists and incidents.',
    'expected_by', 'When its next write is due, if it has a rhythm. It is late a fifth of its period after that, and 12 minutes at least.');

CREATE OR REPLACE FUNCTION lineage.writes_until(namespace text, name text, until timestamptz, max_writes integer DEFAULT 20)
RETURNS TABLE (run_id uuid, job_namespace text, job_name text, outcome text, began_at timestamptz, ended_at timestamptz,
               row_count bigint, byte_count bigint, version text) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    nodes CONSTANT uuid[] := store.nodes_named(namespace, name);
    limits CONSTANT text[] := store.limits();
BEGIN
    RETURN QUERY
    WITH latest AS (
        SELECT u.run_id, u.job_id, min(u.first_seen) AS began_at, max(u.version) AS version,
               sum(u.row_count) AS rows, sum(u.byte_count) AS bytes
        FROM unnest(nodes) AS node CROSS JOIN store.members(node) m CROSS JOIN LATERAL (
            SELECT own.run_id, job_id, first_seen, own.version, own.row_count, own.byte_count
            FROM store.run_datasets own
            WHERE dataset_id = m.id AND is_output AND first_seen <= until AND (SELECT true FROM store.write_status(own.run_id, job_id, dataset_id))
              AND (SELECT true FROM store.wrapped_writes w WHERE (w.run_id, w.node_id) = (own.run_id, node) LIMIT 1) IS NULL
              AND (limits = '{}' OR store.may_see_run(own.run_id, limits))
            ORDER BY first_seen DESC FETCH FIRST (coalesce(max_writes, 2147483647)) ROWS WITH TIES) u
        GROUP BY 1, 2 ORDER BY 3 DESC, 1 DESC, 2 LIMIT max_writes
    )
    SELECT w.run_id, j.namespace, j.name, coalesce(part.outcome, r.outcome), w.began_at,
           CASE WHEN part.id IS NULL THEN r.ended_at ELSE part.ended_at END,
           CASE WHEN abs(sums.rows) < 2 ^ 62 THEN sums.rows::bigint END,
           CASE WHEN abs(sums.bytes) < 2 ^ 62 THEN sums.bytes::bigint END, substr(w.version, 29) COLLATE "default"
    FROM latest w
    JOIN store.judged_runs r ON r.id = w.run_id
    LEFT JOIN store.run_parts part ON (part.id, part.job_id) = (w.run_id, w.job_id)
    CROSS JOIN LATERAL (
        SELECT coalesce(w.rows, max(rows)) AS rows, coalesce(w.bytes, max(bytes)) AS bytes FROM (
            SELECT sum(u.row_count) AS rows, sum(u.byte_count) AS bytes
            FROM store.wrapped_writes wrapped JOIN store.run_datasets u ON u.run_id = wrapped.run_id AND u.is_output
            CROSS JOIN store.node_of(u.dataset_id) AS its
            WHERE wrapped.node_id = ANY (nodes) AND wrapped.wrapper_id = w.run_id
              AND wrapped.ended_at = (SELECT at FROM store.job_version_runs own WHERE (own.run_id, own.job_id) = (w.run_id, w.job_id))
              AND its.id = wrapped.node_id AND (limits = '{}' OR store.may_see_run(u.run_id, limits))
            GROUP BY u.run_id) AS each) AS sums
    JOIN store.jobs j ON j.id = w.job_id
    ORDER BY w.began_at DESC, w.run_id DESC, w.job_id;
END $$;
COMMENT ON FUNCTION lineage.writes_until IS '`dataset_writes`, of those that had begun by a time.';

CREATE OR REPLACE FUNCTION lineage.dataset_writes(namespace text, name text, max_writes integer DEFAULT 20)
RETURNS TABLE (run_id uuid, job_namespace text, job_name text, outcome text, began_at timestamptz, ended_at timestamptz,
               row_count bigint, byte_count bigint, version text) STABLE
BEGIN ATOMIC
    SELECT * FROM lineage.writes_until(namespace, name, 'infinity', max_writes);
END;
COMMENT ON FUNCTION lineage.dataset_writes IS 'The latest runs that wrote a dataset or tried to, under any of its names, newest first by `began_at`, when each first named it. The counts add up the partitions that a run wrote, and the two statements of Spark''s CREATE TABLE AS are one write. A DROP is no write, and neither is a CREATE with no inputs of a dataset that exists. A null `max_writes` is no limit.';
CALL store.expose('lineage.dataset_writes', 'lineage.writes_until');

CREATE OR REPLACE VIEW lineage.lifecycle_changes AS
SELECT d.namespace, d.name, n.detail ->> 'change' AS change, n.detail ->> 'namespace' AS previous_namespace,
       n.detail ->> 'name' AS previous_name, n.first_seen, n.last_seen
FROM store.facet_history n
JOIN store.visible_datasets d ON d.id = n.dataset_id
WHERE n.facet = 'lifecycleStateChange' AND store.may_read(coalesce(n.detail ->> 'namespace', d.namespace), (SELECT store.limits()));

CALL store.describe('lifecycle_changes', 'One row for each distinct change that events have reported of a dataset.',
    'namespace', 'The namespace of the dataset.',
    'name', 'The name of the dataset.',
    'change', 'ALTER, CREATE, DROP, OVERWRITE, RENAME or TRUNCATE.',
    'previous_namespace', 'Its namespace before a RENAME.',
    'previous_name', 'Its name before a RENAME.',
    'first_seen', 'The time of the earliest event that reports it.',
    'last_seen', 'The time of the latest.');
