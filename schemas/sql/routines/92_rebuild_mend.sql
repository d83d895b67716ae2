-- The steps of `ingester rebuild` that undo what no event gives. Merging only ever adds, so once all events are
-- merged again a shared row has at least what `confirmed` has. The excess goes, unless pruned events may have left it.
-- Each function takes some keys of one table, with the workers shut out.

CREATE FUNCTION store.is_left_over(stamp text) RETURNS boolean STABLE
RETURN store.won_at(stamp) < (SELECT spare_before FROM store.rebuild)
    OR (store.won_at(stamp) < store.horizon() AND NOT EXISTS (SELECT FROM store.events WHERE id = store.event_id(stamp)));

-- A confirmed value passes the stored one only if its row has been pruned and made again since.
CREATE FUNCTION store.true_winners(stored jsonb, confirmed jsonb) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF stored = confirmed THEN
        RETURN stored;
    END IF;
    RETURN (SELECT jsonb_strip_nulls(coalesce(jsonb_object_agg(
                key, CASE WHEN confirmed ->> key >= value COLLATE "C" OR store.is_left_over(value) THEN value
                          ELSE confirmed ->> key END), '{}'))
            FROM jsonb_each_text(stored));
END $$;

-- Both are null if nothing speaks for the row.
CREATE FUNCTION store.true_span(kind "char", id uuid, first_stored timestamptz, last_stored timestamptz)
RETURNS TABLE (first_seen timestamptz, last_seen timestamptz, confirmed store.confirmed) STABLE
BEGIN ATOMIC
    SELECT first, CASE WHEN last_stored < horizon OR last_stored < (c).last_seen THEN last_stored
                       ELSE coalesce((c).last_seen, first) END, c
    FROM (SELECT (SELECT each FROM store.confirmed each WHERE each.kind = true_span.kind AND each.id = true_span.id) AS c,
                 (SELECT store.horizon()) AS horizon OFFSET 0) AS found
    CROSS JOIN LATERAL (SELECT CASE WHEN first_stored < horizon OR first_stored > (c).first_seen THEN first_stored
                                    ELSE (c).first_seen END AS first) AS earliest;
END;

-- Before the runs' turn: a version that is not what its digest says gets one that no run will ask for.
CREATE FUNCTION store.check_versions(ids uuid[]) RETURNS void
BEGIN ATOMIC
    UPDATE store.job_versions v SET digest = uuid_hash_extended(id, 0)
    WHERE id = ANY (ids) AND (
        SELECT (v.digest, v.size, v.has_inputs, v.is_explicit, true) IS DISTINCT FROM (
            bit_xor(store.mark(is_output, dataset_id, traits, claims)), count(*), bool_or(NOT is_output),
            bool_or(traits & 512 <> 0),
            bool_and(cardinality(claims) = (SELECT count(*) FROM store.job_version_claims c WHERE history_id = ANY (claims)
                                            AND (c.dataset_id, c.version_id) = (d.dataset_id, d.version_id))))
        FROM store.job_version_datasets d WHERE version_id = v.id);
END;

CREATE FUNCTION store.mend_runs(ids uuid[]) RETURNS void
RETURN store.forget_runs(ARRAY(
    SELECT run FROM unnest(ids) AS run
    WHERE (SELECT true FROM store.events WHERE run_id = run LIMIT 1) IS NULL
      AND (SELECT true FROM store.confirmed WHERE kind = 's' AND id = run) IS NULL
      AND (SELECT status = 'd' AND at < (SELECT spare_before FROM store.rebuild)
           FROM store.job_version_runs WHERE run_id = run LIMIT 1) IS NOT TRUE));

CREATE FUNCTION store.mend_versions(ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM store.sum_up_versions(ARRAY(
        SELECT (id, (SELECT min(first_seen) FROM store.job_version_runs WHERE version_id = v.id),
                CASE WHEN first_seen >= (SELECT store.horizon()) THEN first_seen END)::store.version_traffic
        FROM store.job_versions v WHERE id = ANY (ids)));
    PERFORM store.delete_versions(ARRAY(
        SELECT unnest(ids) EXCEPT SELECT id FROM store.job_versions WHERE id = ANY (ids) AND last_seen IS NOT NULL));
END $$;

CREATE FUNCTION store.mend_claims(ids uuid[]) RETURNS void
BEGIN ATOMIC
    DELETE FROM store.job_version_claims c
    WHERE history_id = ANY (ids)
      AND (SELECT c.history_id = ANY (claims) FROM store.job_version_datasets d
           WHERE (d.version_id, d.is_output, d.dataset_id) = (c.version_id, true, c.dataset_id)) IS NOT TRUE;
END;

CREATE FUNCTION store.mend_history(ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM store.delete_history(ARRAY(
        SELECT wanted FROM unnest(ids) AS wanted
        WHERE (SELECT last_seen < (SELECT store.horizon())
                      OR (SELECT true FROM store.confirmed WHERE kind = 'h' AND id = wanted)
               FROM store.facet_history WHERE id = wanted) IS NOT TRUE));
    UPDATE store.facet_history h SET first_seen = t.first_seen, last_seen = t.last_seen
    FROM store.facet_history old CROSS JOIN store.true_span('h', old.id, old.first_seen, old.last_seen) t
    WHERE old.id = ANY (ids) AND h.id = old.id AND (h.first_seen, h.last_seen) <> (t.first_seen, t.last_seen);
END $$;

CREATE FUNCTION store.mend_fields(ids uuid[]) RETURNS void
BEGIN ATOMIC
    DELETE FROM store.fields WHERE content_id = ANY (ARRAY(
        SELECT c FROM unnest(ids) c WHERE (SELECT true FROM store.facet_history WHERE content_id = c LIMIT 1) IS NULL));
END;

CREATE FUNCTION store.mend_tests(ids uuid[]) RETURNS void
BEGIN ATOMIC
    DELETE FROM store.test_results t
    WHERE dataset_id = ANY (ids)
      AND (SELECT c.stamp >= t.stamp FROM store.confirmed_tests c
           WHERE (c.dataset_id, c.test_id) = (t.dataset_id, t.test_id)) IS NOT TRUE
      AND NOT store.is_left_over(stamp);
    INSERT INTO store.test_results (dataset_id, test_id, run_id, stamp, result)
    SELECT dataset_id, test_id, run_id, stamp, result FROM store.confirmed_tests WHERE dataset_id = ANY (ids)
    ON CONFLICT DO NOTHING;
END;

CREATE FUNCTION store.mend_job_edges(ids uuid[]) RETURNS void
BEGIN ATOMIC
    WITH judged AS MATERIALIZED (
        SELECT job_id, is_output, dataset_id, t.first_seen, t.last_seen
        FROM store.job_edges e
        CROSS JOIN store.true_span('e', store.edge_id(job_id, is_output, dataset_id), e.first_seen, e.last_seen) t
        WHERE job_id = ANY (ids) AND (e.first_seen, e.last_seen) IS DISTINCT FROM (t.first_seen, t.last_seen)
    ), gone AS (
        DELETE FROM store.job_edges e USING judged j
        WHERE (e.job_id, e.is_output, e.dataset_id) = (j.job_id, j.is_output, j.dataset_id) AND j.first_seen IS NULL
    )
    UPDATE store.job_edges e SET first_seen = j.first_seen, last_seen = j.last_seen FROM judged j
    WHERE (e.job_id, e.is_output, e.dataset_id) = (j.job_id, j.is_output, j.dataset_id) AND j.first_seen IS NOT NULL;
END;

CREATE FUNCTION store.mend_jobs(ids uuid[]) RETURNS void
BEGIN ATOMIC
    WITH judged AS MATERIALIZED (
        SELECT j.id, t.first_seen, t.last_seen, coalesce((confirmed).namespace, j.namespace) AS namespace,
               coalesce((confirmed).name, j.name) AS name, store.true_winners(j.facets, (confirmed).facets) AS facets,
               CASE WHEN store.is_left_over(j.parent[1]) THEN j.parent ELSE (confirmed).parent END AS parent
        FROM store.jobs j CROSS JOIN store.true_span('j', j.id, j.first_seen, j.last_seen) t
        WHERE j.id = ANY (ids)
    ), gone AS (
        DELETE FROM store.jobs WHERE id = ANY (ARRAY(SELECT id FROM judged WHERE first_seen IS NULL))
    )
    UPDATE store.jobs j
    SET (first_seen, last_seen, namespace, name, facets, parent)
      = (n.first_seen, n.last_seen, n.namespace, n.name, n.facets, n.parent)
    FROM judged n
    WHERE j.id = n.id AND n.first_seen IS NOT NULL AND (j.first_seen, j.last_seen, j.namespace, j.name, j.facets, j.parent)
        IS DISTINCT FROM (n.first_seen, n.last_seen, n.namespace, n.name, n.facets, n.parent);
END;

-- An alias stays if one of its dataset's symlinks gives it, or can no longer be asked.
CREATE FUNCTION store.mend_aliases(ids uuid[]) RETURNS void
BEGIN ATOMIC
    WITH symlinks AS MATERIALIZED (
        SELECT dataset_id, (SELECT f.id FROM store.confirmed c JOIN store.facets f ON f.id = c.facet_id
                            WHERE c.kind = 'h' AND c.id = h.id) AS facet_id
        FROM store.facet_history h WHERE dataset_id = ANY (ids) AND facet = 'symlinks'
    )
    DELETE FROM store.aliases a
    USING (SELECT dataset_id, alias_id, type FROM store.aliases
           WHERE dataset_id = ANY (ARRAY(SELECT unnest(ids) EXCEPT SELECT dataset_id FROM symlinks WHERE facet_id IS NULL))
           EXCEPT
           SELECT dataset_id, (item ->> 0)::uuid, item ->> 1 FROM symlinks CROSS JOIN store.content_rows(facet_id, 'aliases')) stale
    WHERE (a.dataset_id, a.alias_id, a.type) = (stale.dataset_id, stale.alias_id, stale.type);
END;

CREATE FUNCTION store.mend_datasets(ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    unused uuid[];
BEGIN
    UPDATE store.datasets d
    SET (first_seen, last_seen, namespace, name, facets) = (n.first_seen, n.last_seen, n.namespace, n.name, n.facets)
    FROM (SELECT old.id, t.first_seen, t.last_seen, coalesce((confirmed).namespace, old.namespace) AS namespace,
                 coalesce((confirmed).name, old.name) AS name, store.true_winners(old.facets, (confirmed).facets) AS facets
          FROM store.datasets old CROSS JOIN store.true_span('d', old.id, old.first_seen, old.last_seen) t
          WHERE old.id = ANY (ids) OFFSET 0) n
    WHERE d.id = n.id AND (d.first_seen, d.last_seen, d.namespace, d.name, d.facets)
        IS DISTINCT FROM (n.first_seen, n.last_seen, n.namespace, n.name, n.facets);

    WITH gone AS (
        DELETE FROM store.datasets d
        WHERE id = ANY (ids) AND first_seen IS NULL AND NOT store.is_in_use('infinity', id)
          AND NOT EXISTS (SELECT FROM store.aliases WHERE alias_id = d.id)
          AND NOT EXISTS (SELECT FROM store.nodes WHERE node_id = d.id)
        RETURNING id)
    SELECT array_agg(id) INTO unused FROM gone;
    IF unused IS NOT NULL THEN
        PERFORM store.forget_names(unused, '{}');
    END IF;
END $$;
