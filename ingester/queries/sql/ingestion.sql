SELECT now() AS asked_at, *,
       (SELECT count(*) FROM lineage.dead_letters WHERE replayed_at IS NULL AND received_at > now() - interval '1 day') AS recent_dead_letters,
       CASE WHEN stored_until IS NOT NULL AND NOT is_rebuilding THEN least(stored_until, backlog_since) END AS as_of
FROM lineage.ingestion()
