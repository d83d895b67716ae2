SELECT width_bucket(first_seen, $1::timestamptz[]), count(*) FROM lineage.jobs GROUP BY 1
