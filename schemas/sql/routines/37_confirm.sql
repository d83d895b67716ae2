-- What a batch notes for a rebuild.

CREATE FUNCTION store.edge_id(job_id uuid, is_output boolean, dataset_id uuid) RETURNS uuid STABLE
RETURN store.name_id(job_id::text, is_output::text || dataset_id::text);

-- Call it after `write_derived`, whose row locks keep workers from meeting here.
CREATE FUNCTION store.confirm(
    uses store.use_change[], history store.history_change[], tests store.test_change[], edges store.edge_change[],
    jobs store.named_change[], datasets store.named_change[]
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM store.rebuild) THEN
        RETURN;
    END IF;
    INSERT INTO store.confirmed AS c (kind, id, first_seen, last_seen, namespace, name, parent, facets)
    SELECT kind::"char", id, first_seen::timestamptz, last_seen::timestamptz, namespace, name, parent, facets
    FROM (SELECT 'j' AS kind, id, first_seen, last_seen, namespace, name, parent, facets FROM unnest(jobs)
          UNION ALL
          SELECT 'd', id, first_seen, last_seen, namespace, name, NULL, facets FROM unnest(datasets)
          UNION ALL
          SELECT 'e', store.edge_id(job_id, is_output, dataset_id), first_seen, last_seen, NULL, NULL, NULL, '{}'
          FROM unnest(edges)
          UNION ALL
          SELECT 's', run_id, min(declared_at), min(declared_at), NULL, NULL, NULL, '{}' FROM unnest(uses)
          WHERE declared_at IS NOT NULL GROUP BY run_id) AS each
    ON CONFLICT (kind, id) DO UPDATE SET
        first_seen = least(c.first_seen, excluded.first_seen),
        last_seen  = greatest(c.last_seen, excluded.last_seen),
        parent     = greatest(c.parent, excluded.parent),
        facets     = store.later(c.facets, excluded.facets, false)
    WHERE excluded.last_seen > c.last_seen OR excluded.first_seen < c.first_seen
       OR greatest(c.parent, excluded.parent) IS DISTINCT FROM c.parent
       OR store.later(c.facets, excluded.facets, false) <> c.facets;

    INSERT INTO store.confirmed AS c (kind, id, first_seen, last_seen, first_read, last_read, is_written)
    SELECT 'h', id, first_seen::timestamptz, last_seen::timestamptz, first_read::timestamptz, last_read::timestamptz, is_written
    FROM unnest(history)
    ON CONFLICT (kind, id) DO UPDATE SET
        first_seen = least(c.first_seen, excluded.first_seen),
        last_seen  = greatest(c.last_seen, excluded.last_seen),
        first_read = least(c.first_read, excluded.first_read),
        last_read  = greatest(c.last_read, excluded.last_read),
        is_written = c.is_written OR excluded.is_written;

    INSERT INTO store.confirmed_tests AS c (dataset_id, test_id, stamp, run_id, result, due_at)
    SELECT dataset_id, test_id, stamp, run_id, result, due_at::timestamptz FROM unnest(tests)
    ON CONFLICT (dataset_id, test_id, due_at) DO UPDATE SET
        stamp = excluded.stamp, run_id = excluded.run_id, result = excluded.result
    WHERE excluded.stamp > c.stamp;
END $$;
