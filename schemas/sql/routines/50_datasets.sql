-- Datasets, and what the standard facets say of them and of jobs.

-- The successful write that ended last. The index orders writes by when they began, so this looks at the ten
-- that began last: it misses only a write that outlasted ten later ones.
CREATE FUNCTION store.last_write(node uuid, before timestamptz, other_than uuid, counted boolean)
RETURNS TABLE (run_id uuid, dataset_id uuid, began_at timestamptz, ended_at timestamptz, row_count bigint) STABLE
BEGIN ATOMIC
    SELECT w.run_id, m.id, w.first_seen, w.ended_at, w.row_count
    FROM store.members(node) m
    CROSS JOIN LATERAL (
        SELECT u.run_id, u.job_id, u.first_seen, r.ended_at, r.row_count
        FROM store.run_datasets u
        CROSS JOIN LATERAL (
            SELECT run.ended_at, CASE WHEN counted THEN (
                       SELECT (normal ->> 'rows')::bigint FROM store.facets
                       WHERE id = store.facet_id(u.facets ->> 'outputStatistics')) END AS row_count
            FROM store.runs run WHERE run.id = u.run_id AND store.state(run.types) = 'COMPLETE' LIMIT 1) r
        WHERE u.dataset_id = m.id AND u.is_output AND u.first_seen <= before AND u.lifecycle <> 1
          AND r.ended_at <= before AND u.run_id IS DISTINCT FROM other_than
          AND (NOT counted OR (u.facets ? 'outputStatistics' AND r.row_count IS NOT NULL))
        ORDER BY u.first_seen DESC FETCH FIRST 10 ROWS WITH TIES) w
    ORDER BY w.ended_at DESC, w.run_id DESC, w.first_seen DESC, w.row_count DESC, m.id LIMIT 1;
END;

CREATE FUNCTION store.node_state(
    node uuid, OUT written_at timestamptz, OUT written_by uuid, OUT dropped_at timestamptz,
    OUT row_count bigint, OUT row_count_at timestamptz
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    began timestamptz;
BEGIN
    SELECT ended_at, run_id, began_at INTO written_at, written_by, began
    FROM store.last_write(node, 'infinity', NULL, false);

    SELECT store.won_at(stamp) INTO dropped_at
    FROM (SELECT left(winner, 60) COLLATE "C" AS stamp,
                 (SELECT normal #>> '{detail, change}' FROM store.facets WHERE id = store.facet_id(winner))
                     IS NOT DISTINCT FROM 'DROP' AS is_drop
          FROM store.members(node) m
          CROSS JOIN LATERAL (SELECT facets ->> 'lifecycleStateChange' AS winner FROM store.datasets WHERE id = m.id LIMIT 1) d
          WHERE winner IS NOT NULL
          ORDER BY stamp DESC, is_drop DESC LIMIT 1) AS latest
    WHERE is_drop AND (began > store.won_at(stamp)) IS NOT TRUE;

    SELECT known.rows, known.at INTO row_count, row_count_at
    FROM (SELECT w.row_count, w.ended_at FROM store.last_write(node, 'infinity', NULL, true) w
          UNION ALL
          SELECT f.* FROM store.members(node) m CROSS JOIN LATERAL (
              SELECT (result ->> 'rows')::bigint, store.won_at(stamp) FROM store.test_results
              WHERE dataset_id = m.id AND test_id = store.nobody() LIMIT 1) f) AS known (rows, at)
    WHERE known.rows IS NOT NULL
    ORDER BY known.at DESC, known.rows DESC LIMIT 1;
END $$;
CALL store.expose('store.node_state');

CREATE OR REPLACE VIEW lineage.datasets AS
SELECT d.namespace, d.name, doc.normal ->> 'description' AS description, d.first_seen, d.last_seen,
       c.namespace AS canonical_namespace, c.name AS canonical_name,
       (state).written_at AS last_written_at, (state).written_by AS last_write_run_id, (state).dropped_at,
       (state).row_count, (state).row_count_at
FROM store.datasets d
LEFT JOIN store.facets doc ON doc.id = d.documentation_id
LEFT JOIN store.nodes n ON n.dataset_id = d.id
LEFT JOIN store.datasets c ON c.id = coalesce(n.node_id, d.id)
-- The offset makes it one call for each row, and none if no column needs it.
CROSS JOIN LATERAL (SELECT store.node_state(coalesce(n.node_id, d.id)) AS state OFFSET 0) AS node
WHERE d.first_seen IS NOT NULL;

CALL store.describe('datasets', 'Every dataset that an event has named as its input, output or subject. Writes, drops and row counts are shared by all that have one canonical name.',
    'namespace', 'Its namespace, as sent.',
    'name', 'Its name, as sent.',
    'description', 'From its `documentation` facet.',
    'first_seen', 'The time of the earliest event that names it.',
    'last_seen', 'The time of the latest event that names it.',
    'canonical_namespace', 'The namespace that goes with `canonical_name`.',
    'canonical_name', 'Its least TABLE alias; else the name of the one table that has it as LOCATION; else its own, after a site''s rules. A name with several spellings is given in its normal form.',
    'last_written_at', 'The latest end among the last ten COMPLETE runs to name it as an output. A DROP is no write.',
    'last_write_run_id', 'That run.',
    'dropped_at', 'When it was dropped, if its latest lifecycle change is a DROP and its last write began no later.',
    'row_count', 'The later of its `dataQualityMetrics` count and the count of the last successful write that gave one. A write that appends counts only its own rows.',
    'row_count_at', 'When that count was taken.');

CREATE OR REPLACE VIEW lineage.lifecycle_changes AS
SELECT d.namespace, d.name, n.detail ->> 'change' AS change, n.detail ->> 'namespace' AS previous_namespace,
       n.detail ->> 'name' AS previous_name, n.first_seen, n.last_seen
FROM store.facet_history n
JOIN store.datasets d ON d.id = n.dataset_id
WHERE n.facet = 'lifecycleStateChange';

CALL store.describe('lifecycle_changes', 'One row for each distinct change that events have reported of a dataset.',
    'namespace', 'The namespace of the dataset.',
    'name', 'The name of the dataset.',
    'change', 'ALTER, CREATE, DROP, OVERWRITE, RENAME or TRUNCATE.',
    'previous_namespace', 'Its namespace before a RENAME.',
    'previous_name', 'Its name before a RENAME.',
    'first_seen', 'The time of the earliest event that reports it.',
    'last_seen', 'The time of the latest.');
