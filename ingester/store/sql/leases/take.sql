-- Takes the lease $1 for $2, or renews it, for $3 seconds. To be refused writes nothing.
INSERT INTO store.leases AS l SELECT $1, $2, clock_timestamp() + make_interval(secs => $3)
WHERE NOT EXISTS (SELECT FROM store.leases WHERE name = $1 AND holder <> $2 AND until > clock_timestamp())
ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, until = excluded.until
WHERE l.holder = excluded.holder OR l.until <= clock_timestamp()
RETURNING true
