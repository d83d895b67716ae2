SELECT counts.* FROM unnest($1::timestamptz[], $2::timestamptz[]) AS span (since, until) CROSS JOIN LATERAL (
    SELECT count(*) FILTER (WHERE event_type = 'FAIL'), count(*) FILTER (WHERE event_type = 'START'),
           count(*) FILTER (WHERE event_type = 'COMPLETE'), count(*) FILTER (WHERE event_type = 'ABORT')
    FROM lineage.events WHERE event_time >= since AND event_time < until) AS counts
ORDER BY since
