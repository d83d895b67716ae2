SELECT width_bucket(first_seen, $1::timestamptz[]), count(*) FROM lineage.datasets GROUP BY 1
