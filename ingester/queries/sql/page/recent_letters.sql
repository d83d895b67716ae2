SELECT count(*) FROM lineage.dead_letters WHERE replayed_at IS NULL AND received_at > now() - interval '1 day'
