-- Gives each of those that exist. A second acknowledgement keeps the time of the first.
WITH asked AS (SELECT id, closed_at IS NULL AS is_open FROM store.incidents WHERE id = ANY ($1)), added AS (
    INSERT INTO store.incident_acks (incident_id) SELECT id FROM asked WHERE is_open AND NOT $2 ORDER BY id ON CONFLICT DO NOTHING
), undone AS (
    DELETE FROM store.incident_acks WHERE $2 AND incident_id IN (SELECT id FROM asked WHERE is_open)
)
SELECT id, is_open FROM asked
