-- How far what a reader sees may trail what was sent.

CREATE OR REPLACE FUNCTION lineage.ingestion()
RETURNS TABLE (checked_at timestamptz, stored_until timestamptz, lag bigint, backlog bigint, backlog_since timestamptz,
               is_rebuilding boolean, projection_errors bigint, open_gaps bigint) STABLE
BEGIN ATOMIC
    SELECT topics.checked_at, topics.stored_until, CASE WHEN store.is_unlimited() THEN topics.lag END,
           CASE WHEN store.is_unlimited() THEN queue.size END, least(queue.since, CASE WHEN store.is_an_alarm_due() THEN store.next_alarm() END),
           EXISTS (SELECT FROM store.rebuild), (SELECT count(*) FROM store.projection_errors),
           (SELECT count(*) FROM store.gaps WHERE acknowledged_at IS NULL)
    FROM (SELECT min(checked_at) AS checked_at, nullif(min(heard_until), '-infinity') AS stored_until,
                 CASE WHEN count(lag) = count(*) THEN sum(lag)::bigint END AS lag FROM store.read_topics) AS topics,
         (SELECT coalesce(sum(cardinality(run_ids) + cardinality(job_ids) + greatest(cardinality(name_ids), cardinality(dataset_ids), 1)), 0) AS size,
                 min(queued_at) AS since FROM store.queue WHERE due_at <= now()) AS queue
    WHERE store.has_rights();
END;
COMMENT ON FUNCTION lineage.ingestion IS 'One row. A worker last looked at Kafka at `checked_at`, and found `lag` messages waiting; all that was sent by `stored_until` is stored. The projector has `backlog` runs, jobs and datasets to go, the oldest from `backlog_since`, and has failed on `projection_errors`. `open_gaps` counts the `gaps` that nobody has acknowledged. What is not known is null, and so are `lag` and `backlog` for a reader with limits.';

CALL store.expose('lineage.ingestion');
