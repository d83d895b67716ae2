-- What failed, told apart from what only failed because of it.

-- A run that failed, or that ended well and reported a failed test. `above` are its ancestors, nearest first.
CREATE TYPE store.failure AS (
    id uuid, job_id uuid, job_type text, outcome text, at timestamptz, message text, above uuid[]);

-- Each run's ancestors. It has no row if it, or one of them, failed and has had another try since. A run that began
-- before the failure is no such try: Airflow's mapped tasks share one job and one parent.
CREATE FUNCTION store.standing_ancestors(runs uuid[]) RETURNS TABLE (run uuid, above uuid[]) STABLE
BEGIN ATOMIC
    WITH RECURSIVE climb (run, began_at, above, id, job_id, parent_id, first_event_at, ended_at, types) AS (
        SELECT r.id, r.first_event_at, '{}'::uuid[], r.* FROM unnest(runs) AS run CROSS JOIN LATERAL (
            SELECT id, job_id, visible_parent_id, first_event_at, ended_at, coalesce(attempt_types, types)
            FROM store.visible_runs WHERE id = run OFFSET 0) r
        UNION ALL
        SELECT run, began_at, above || here.parent_id, p.id, p.job_id, p.visible_parent_id, p.first_event_at, p.ended_at,
               coalesce(p.attempt_types, p.types)
        FROM climb here
        LEFT JOIN LATERAL (SELECT * FROM store.visible_runs WHERE id = here.parent_id OFFSET 0) p ON true
        WHERE here.parent_id <> ALL (above || run)
          AND (here.types < 16 OR (
              SELECT true FROM store.visible_runs next
              WHERE next.parent_run_id = here.parent_id AND next.job_id = here.job_id AND next.first_event_at >= here.ended_at
                AND (next.first_event_at, next.id) > (here.first_event_at, here.id)
                AND coalesce(next.attempt_types, next.types) >= 8 LIMIT 1) IS NULL)
          AND ((p.attempt_types >> 3 = 1) IS NOT TRUE OR (  -- it was cleared after this run, and then ended well
              SELECT true FROM store.visible_events
              WHERE run_id = p.id AND event_type IN ('FAIL', 'ABORT') AND event_time >= began_at LIMIT 1) IS NULL)
    )
    SELECT run, above FROM climb WHERE (parent_id <> ALL (above || run)) IS NOT TRUE;
END;

CREATE FUNCTION store.standing_failures(since timestamptz) RETURNS store.failure[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    tested CONSTANT uuid[] := ARRAY(
        SELECT run_id FROM store.visible_test_results
        WHERE result @> '{"success": false}' AND lower(result ->> 'severity') IS DISTINCT FROM 'warn'
          AND store.won_at(stamp) >= since);
    suspects CONSTANT uuid[] := ARRAY(
        (SELECT run_id FROM store.visible_events WHERE event_type IN ('FAIL', 'ABORT') AND event_time >= since
         ORDER BY event_time DESC LIMIT 5000)
        UNION
        SELECT unnest(tested));
BEGIN
    RETURN ARRAY(
        SELECT (run, store.name_id(job_namespace, job_name), job_type, outcome, at, error_message, above)::store.failure
        FROM store.standing_ancestors(suspects)
        CROSS JOIN LATERAL (SELECT job_namespace, job_name, job_type, outcome, coalesce(ended_at, last_event_at) AS at, error_message
                            FROM lineage.runs WHERE run_id = run OFFSET 0) AS told
        WHERE outcome IN ('FAIL', 'ABORT') OR run IN (SELECT unnest(tested)));
END $$;

-- Three kinds of failure are only echoes: a statement that adds nothing to its failed parent, an ABORT in a tree where
-- something else failed (that is how dbt skips) unless it gives a reason and its parent does not, and a run with a
-- cause below it.
CREATE FUNCTION store.causes(failures store.failure[]) RETURNS SETOF store.failure STABLE
BEGIN ATOMIC
    WITH placed AS (
        SELECT f, bool_or(outcome <> 'ABORT') OVER (PARTITION BY coalesce(above[cardinality(above)], id)) AS has_real_failure
        FROM unnest(failures) f
    ), own AS MATERIALIZED (
        SELECT f FROM placed
        WHERE ((f).outcome = 'ABORT' AND has_real_failure AND (
                   (f).message IS NULL OR (f).above[1] IN (SELECT id FROM unnest(failures) WHERE message IS NOT NULL))) IS NOT TRUE
          AND ((f).job_type IN ('SQL', 'QUERY') AND concat((f).above[1], (f).message) IN (
                   SELECT concat(id, said) FROM unnest(failures), unnest(ARRAY[message, NULL]) AS said)) IS NOT TRUE
    )
    SELECT (f).* FROM own WHERE (f).id NOT IN (SELECT unnest((f).above) FROM own);
END;

-- The names of the tests that a run reported as failed. A limited reader sees only those that are still the latest.
CREATE FUNCTION store.failed_tests(run uuid) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT array_agg(DISTINCT coalesce(result ->> 'name', result ->> 'assertion'))
        FROM (SELECT tests.result
              FROM (SELECT DISTINCT unnest(facet_ids), event_time
                    FROM (SELECT * FROM store.visible_events WHERE run_id = run LIMIT 20) e) AS sent (id, at)
              CROSS JOIN LATERAL (SELECT normal FROM store.visible_run_facets
                                  WHERE store.is_facet(id, is_loose, hour, sent.id, sent.at)
                                    AND name IN ('dataQualityAssertions', 'test') LIMIT 1) f
              CROSS JOIN jsonb_each(f.normal) AS tests (id, result)
              UNION ALL
              SELECT t.result FROM store.visible_run_datasets u CROSS JOIN LATERAL (
                  SELECT result FROM store.visible_test_results WHERE dataset_id = u.dataset_id AND run_id = run OFFSET 0) t
              WHERE u.run_id = run) AS reported
        WHERE result @> '{"success": false}');
END $$;

CREATE FUNCTION store.nodes_used(run uuid, output boolean) RETURNS TABLE (nodes uuid[]) STABLE
BEGIN ATOMIC
    SELECT array_agg(DISTINCT coalesce((SELECT node_id FROM store.visible_nodes n WHERE n.dataset_id = u.dataset_id), u.dataset_id))
    FROM store.visible_run_datasets u WHERE run_id = run AND is_output = output;
END;

-- When the same work next ended well, if it has. dbt names one model's job in several ways, so its table is asked.
CREATE FUNCTION store.succeeded_since(f store.failure) RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(
        (SELECT ended_at FROM (SELECT ended_at, coalesce(attempt_types, types) AS types FROM store.visible_runs
                               WHERE job_id = f.job_id AND first_event_at >= f.at AND coalesce(attempt_types, types) >= 8
                                 AND id <> f.id
                               ORDER BY first_event_at DESC LIMIT 1) AS latest
         WHERE types < 16 AND f.outcome IN ('FAIL', 'ABORT')),
        (SELECT max(w.ended_at) FROM store.nodes_used(f.id, true), unnest(nodes) AS node,
                store.last_write(node, 'infinity', NULL, false) w
         WHERE f.job_type = 'MODEL' AND w.began_at >= f.at));
END $$;

-- Runs share a cause if they did the same work, and their messages differ only in numbers and ids, or are missing.
-- Only the latest is asked what it left stale, so the same work means the same outputs too.
CREATE OR REPLACE FUNCTION lineage.failures(since timestamptz, max_failures integer DEFAULT NULL)
RETURNS TABLE (run_id uuid, job_namespace text, job_name text, outcome text, failed_at timestamptz, message text,
               failed_tests text[], root_run_id uuid, root_namespace text, root_name text, times bigint,
               first_failed_at timestamptz, succeeded_at timestamptz) STABLE
BEGIN ATOMIC
    WITH described AS MATERIALIZED (
        SELECT f, tests.names AS tests,
               CASE WHEN tests.names IS NOT NULL AND f.job_type = 'TEST'
                    THEN concat(tests.names, (SELECT nodes FROM store.nodes_used(f.id, false)))
                    WHEN f.job_type = 'MODEL' THEN (SELECT nodes::text FROM store.nodes_used(f.id, true)) END AS work,
               regexp_replace(left(f.message, 300), '[-0-9a-f]{8,}|[0-9]+', '', 'g') AS gist
        FROM (SELECT store.standing_failures(since) OFFSET 0) AS once (standing)  -- `causes` is inlined, and names it thrice
        CROSS JOIN store.causes(standing) f
        CROSS JOIN LATERAL (SELECT CASE WHEN f.job_type = 'TEST' OR f.message IS NULL OR f.outcome = 'COMPLETE'
                                        THEN store.failed_tests(f.id) END AS names OFFSET 0) AS tests
    ), keyed AS (
        SELECT *, coalesce(gist, first_value(gist) OVER (PARTITION BY subject ORDER BY gist IS NULL, (f).at DESC, (f).id)) AS kind
        FROM (SELECT *, coalesce(work, concat(coalesce((SELECT node_id FROM store.visible_job_nodes WHERE job_id = (f).job_id), (f).job_id),
                                              (SELECT nodes FROM store.nodes_used((f).id, true)))) AS subject
              FROM described) AS each
    ), latest AS (
        SELECT * FROM (
            SELECT DISTINCT ON (subject, kind) f, tests, count(*) OVER same AS times, min((f).at) OVER same AS first_at,
                   first_value((f).message) OVER (same ORDER BY gist IS NULL, (f).at DESC, (f).id) AS message
            FROM keyed WINDOW same AS (PARTITION BY subject, kind)
            ORDER BY subject, kind, (f).at DESC, (f).id DESC) AS each
        ORDER BY (f).at DESC, (f).id DESC LIMIT max_failures
    )
    SELECT (f).id, j.namespace, j.name, (f).outcome, (f).at, latest.message, coalesce(tests, '{}'), root.id,
           root.namespace, root.name, times, first_at, store.succeeded_since(f)
    FROM latest
    CROSS JOIN LATERAL (SELECT namespace, name FROM store.visible_jobs WHERE id = (f).job_id OFFSET 0) j
    CROSS JOIN LATERAL (  -- a parent that has sent no event is known only by what its child calls it
        SELECT coalesce(top.visible_parent_id, top.id) AS id, coalesce(silent.normal ->> 'namespace', job.namespace) AS namespace,
               coalesce(silent.normal ->> 'name', job.name) AS name
        FROM unnest((f).id || (f).above) WITH ORDINALITY AS chain (id, height)
        CROSS JOIN LATERAL (SELECT * FROM store.visible_runs WHERE id = chain.id OFFSET 0) top
        CROSS JOIN LATERAL (SELECT * FROM store.visible_jobs WHERE id = top.job_id OFFSET 0) job
        LEFT JOIN LATERAL (
            SELECT normal FROM store.all_facets
            WHERE store.is_winner(id, is_loose, hour, coalesce(top.facets ->> 'parent', top.facets ->> 'parentRun'))
              AND top.visible_parent_id IS NOT NULL LIMIT 1) AS silent ON true
        ORDER BY height DESC LIMIT 1) AS root
    ORDER BY (f).at DESC, (f).id DESC;
END;
COMMENT ON FUNCTION lineage.failures IS 'What has failed since a time and was not mended by a retry, the latest first: one row for each cause, with its latest run, and that run''s DAG or application (`root_`). A run that failed because one below it did is left out, and so is one that was skipped. A failed test counts even if its run ended well, unless it only warns. `times` counts the runs with this cause, and `succeeded_at` is set if the same work has ended well since. It looks at the latest 5,000 FAIL and ABORT events.';
CALL store.expose('lineage.failures');
