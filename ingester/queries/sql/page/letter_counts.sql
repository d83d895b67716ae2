SELECT reason, count(*) AS letters, count(*) FILTER (WHERE received_at > now() - interval '1 day') AS recent, max(received_at) AS latest
FROM lineage.dead_letters WHERE replayed_at IS NULL GROUP BY reason ORDER BY latest DESC, reason
