-- The clock by which things become late or stuck. It is our own, so our delay is nobody's incident.

-- A topic that no worker has looked at for an hour, while they have looked at others, is no longer read.
CREATE VIEW store.read_topics AS
SELECT * FROM store.watermarks WHERE checked_at > (SELECT max(checked_at) FROM store.watermarks) - interval '1 hour';

-- The catalog shows all that was sent up to this time. Null while that is not known, or history is being worked through.
CREATE FUNCTION store.heard_until() RETURNS timestamptz STABLE
RETURN (SELECT min(heard_until) FROM store.read_topics
        HAVING NOT EXISTS (SELECT FROM store.rebuild)
           AND (SELECT min(queued_at) FROM store.queue WHERE due_at <= now()) <= max(noted_at) IS NOT TRUE);

CREATE FUNCTION store.next_alarm() RETURNS timestamptz STABLE
RETURN least((SELECT min(check_at) FROM store.expected_writes), (SELECT min(check_at) FROM store.job_alarms));

CREATE FUNCTION store.is_an_alarm_due() RETURNS boolean STABLE RETURN (store.next_alarm() <= store.heard_until()) IS TRUE;

-- What a node's rhythm is learned from: its last `most` writes that are at least `spacing` apart, the latest first.
CREATE FUNCTION store.recent_writes(node uuid, most integer, spacing interval) RETURNS TABLE (at timestamptz) STABLE
BEGIN ATOMIC
    WITH RECURSIVE earlier (at) AS (
        SELECT max(at) FROM store.writes WHERE node_id = node
        UNION ALL
        SELECT (SELECT max(at) FROM store.writes w WHERE node_id = node AND w.at <= earlier.at - spacing) FROM earlier WHERE at IS NOT NULL
    )
    SELECT at FROM earlier WHERE at IS NOT NULL LIMIT most;
END;
