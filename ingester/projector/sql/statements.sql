-- name: sent
-- Takes runs, their jobs, and whether each is an event with no run. Gives the place of each, with its latest statement up to $4,
-- then those of the runs below it that have no datasets and did not fail.
SELECT asked.place, found.is_own, found.statement_id, found.id
FROM unnest($1::uuid[], $2::uuid[], $3::boolean[]) WITH ORDINALITY AS asked (run_id, job_id, is_event, place)
CROSS JOIN LATERAL (
    SELECT true AS is_own, statement_id, id, NULL::timestamptz AS began_at, run_id FROM store.events
    WHERE asked.is_event AND id = asked.run_id AND statement_id IS NOT NULL
    UNION ALL
    (SELECT true, statement_id, id, NULL, run_id FROM store.events
     WHERE run_id = asked.run_id AND statement_id IS NOT NULL AND event_time <= $4 AND job_id = asked.job_id
     ORDER BY event_time DESC, id DESC LIMIT 1)
    UNION ALL
    (WITH RECURSIVE below AS (
        SELECT id, first_event_at FROM store.runs
        WHERE parent_run_id = asked.run_id AND NOT has_datasets AND store.state(types) NOT IN ('FAIL', 'ABORT')
        UNION
        SELECT r.id, r.first_event_at FROM below JOIN store.runs r ON r.parent_run_id = below.id
        WHERE NOT has_datasets AND store.state(types) NOT IN ('FAIL', 'ABORT'))
     SELECT false, e.statement_id, e.id, first_event_at, below.id FROM below CROSS JOIN LATERAL (
         SELECT statement_id, id FROM store.events WHERE run_id = below.id AND statement_id IS NOT NULL AND event_time <= $4
         ORDER BY event_time DESC, id DESC LIMIT 1) e
     WHERE (SELECT true FROM store.runs WHERE parent_run_id = asked.run_id LIMIT 1))) AS found
ORDER BY asked.place, found.began_at, found.run_id

-- name: names
SELECT id, name, left(lower(split_part(namespace, ':', 1)), 30) FROM store.datasets WHERE id = ANY ($1)

-- name: outlines
-- One is new if it has not been read, and no run waits for it.
SELECT asked.id, asked.scheme, outline,
       outline IS NULL AND (SELECT true FROM store.unread_statements WHERE id = asked.id LIMIT 1) IS NULL AS is_new
FROM unnest($1::uuid[], $2::text[]) AS asked (id, scheme)
LEFT JOIN store.statements s ON (s.id, s.scheme, catalog_version) = (asked.id, asked.scheme, $3)

-- name: wait
-- None waits from before its event came, or a run that is woken again and again would hand its age on to new ones.
INSERT INTO store.unread_statements (id, scheme, event_id, run_id, seen_at, queued_at)
SELECT *, greatest($6, (SELECT received_at FROM store.events WHERE id = event_id))
FROM unnest($1::uuid[], $2::text[], $3::uuid[], $4::uuid[], $5::timestamptz[]) AS new (statement_id, scheme, event_id, run_id, seen_at)

-- name: claim
-- Up to $1 statements, in $2 bytes of events; with $3, even those that another has claimed. One that has been read has no payload.
WITH latest AS (
    SELECT DISTINCT ON (id, scheme) * FROM (
        SELECT * FROM store.unread_statements WHERE $3 OR claimed_until < now() ORDER BY seen_at DESC LIMIT $1) AS some_rows
), wanted AS MATERIALIZED (
    SELECT * FROM (
        SELECT latest.id, scheme, pack_id, start, length, sum(coalesce(length, 0)) OVER (ORDER BY seen_at DESC, latest.id, scheme) AS through
        FROM latest LEFT JOIN LATERAL (
            SELECT * FROM store.events WHERE id = latest.event_id AND statement_id = latest.id AND NOT EXISTS (
                SELECT FROM store.statements s WHERE (s.id, s.scheme, catalog_version) = (latest.id, latest.scheme, $4)) OFFSET 0) e ON true) AS each
    WHERE through - coalesce(length, 0) < $2
), claimed AS (
    UPDATE store.unread_statements SET claimed_until = now() + interval '30 seconds' WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM store.unread_statements
        WHERE id = ANY (ARRAY(SELECT id FROM wanted)) AND ((id, scheme) IN (SELECT id, scheme FROM wanted)) IS TRUE FOR UPDATE SKIP LOCKED))
)
SELECT id, scheme, store.read_bytes(pack_id, start, length) FROM wanted ORDER BY through

-- name: save
-- Takes what was read, then the statements that are given back. Runs whose event has gone are queued too, and find another.
WITH done AS MATERIALIZED (
    SELECT done.* FROM store.require_release($7), unnest($1::uuid[], $2::text[], $3::bytea[], $4::text[]) AS done (id, scheme, outline, problem)
), saved AS (
    INSERT INTO store.statements SELECT id, scheme, $6, outline, problem FROM done
    WHERE outline IS NOT NULL AND (  -- or it would outlive a delete
        SELECT true FROM store.unread_statements u JOIN store.events e ON e.id = u.event_id WHERE u.id = done.id LIMIT 1)
    ORDER BY id, scheme
    ON CONFLICT (id, scheme) DO UPDATE SET catalog_version = $6, outline = excluded.outline, problem = excluded.problem
    WHERE statements.catalog_version <> $6
), given_back AS (
    UPDATE store.unread_statements SET claimed_until = '-infinity' WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM store.unread_statements
        WHERE id = ANY ($5) AND ((id, scheme) IN (SELECT id, scheme FROM done)) IS NOT TRUE FOR UPDATE SKIP LOCKED))
), woken AS (
    DELETE FROM store.unread_statements WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM store.unread_statements
        WHERE id = ANY ($1) AND ((id, scheme) IN (SELECT id, scheme FROM done)) IS TRUE FOR UPDATE SKIP LOCKED))
    RETURNING run_id, seen_at, queued_at
)
SELECT store.enqueue('backlog', ARRAY(SELECT run_id FROM woken GROUP BY run_id ORDER BY min(seen_at)),
                     queued_at => (SELECT min(queued_at) FROM woken))

-- name: planned
SELECT DISTINCT version_id FROM store.sql_outputs WHERE version_id = ANY ($1)

-- name: affected
-- The nodes with plans among these and their readers, and on from each whose columns only lineage tells.
WITH RECURSIVE reached (node_id, goes_on) AS (
    SELECT unnest($1::uuid[]), true WHERE EXISTS (SELECT FROM store.sql_outputs)
    UNION
    SELECT o.node_id, store.typed_content(o.node_id) IS NULL
    FROM reached JOIN store.sql_sources s ON s.source_node = reached.node_id AND goes_on JOIN store.sql_outputs o USING (version_id, target_id)
)
SELECT DISTINCT node_id FROM reached WHERE (SELECT true FROM store.sql_outputs WHERE node_id = reached.node_id LIMIT 1)

-- name: forget
-- The plans of job versions that have gone.
WITH gone AS (
    DELETE FROM store.sql_outputs p WHERE node_id = ANY ($1)
      AND (SELECT true FROM store.outputs WHERE (version_id, target_id) = (p.version_id, p.target_id)) IS NULL
    RETURNING version_id, target_id)
DELETE FROM store.sql_sources s USING gone WHERE (s.version_id, s.target_id) = (gone.version_id, gone.target_id)

-- name: states
SELECT version_id, target_id, o.is_current,
       (SELECT true FROM store.outputs rival
        WHERE node_id = p.node_id AND column_set IS NOT NULL AND NOT is_current AND columns_from IS NULL AND NOT is_rename
          AND (SELECT true FROM store.sql_outputs WHERE (version_id, target_id) = (rival.version_id, rival.target_id) AND NOT only_checks) IS NULL
          AND o.is_current LIMIT 1) IS TRUE,
       CASE WHEN o.columns_from IS NULL AND NOT p.only_checks THEN o.column_set END
FROM store.sql_outputs p JOIN store.outputs o USING (version_id, target_id) WHERE p.node_id = ANY ($1)

-- name: sources
SELECT s.* FROM store.sql_outputs p JOIN store.sql_sources s USING (version_id, target_id) WHERE p.node_id = ANY ($1)

-- name: current
SELECT p.* FROM store.sql_outputs p JOIN store.outputs o USING (version_id, target_id) WHERE p.node_id = ANY ($1) AND o.is_current

-- name: schemas
-- As `ingester.rules.sql.schemas.Known`.
SELECT node, CASE WHEN typed IS NOT NULL THEN ARRAY(SELECT field FROM store.fields WHERE content_id = typed ORDER BY position) END,
       ARRAY(SELECT f.field FROM store.node_schemas s JOIN store.fields f USING (content_id) WHERE typed IS NULL AND s.node_id = node
             UNION
             SELECT c.target_field FROM store.outputs o JOIN store.output_columns c ON c.set_id = o.column_set
             WHERE typed IS NULL AND o.node_id = node AND o.is_current AND o.column_set IS NOT NULL AND o.columns_from IS NULL
               AND c.target_field IS NOT NULL AND NOT c.is_inferred AND NOT c.is_carried),
       (SELECT count(*) FROM store.outputs WHERE typed IS NULL AND node_id = node AND is_current)
FROM (SELECT node, store.typed_content(node) FROM unnest($1::uuid[]) AS node OFFSET 0) AS each (node, typed)

-- name: set_columns
-- Returns the sets that these outputs had.
UPDATE store.outputs o SET column_set = new.column_set, columns_from = NULL
FROM unnest($1::uuid[], $2::uuid[], $3::uuid[]) AS new (version_id, target_id, column_set) JOIN store.outputs old USING (version_id, target_id)
WHERE (o.version_id, o.target_id) = (new.version_id, new.target_id)
RETURNING old.column_set
