-- Keeps a prune from removing what the archive lacks.

-- Takes a step's candidates, and returns those that may go. The others are spared. Call it where no worker can add an
-- event to these runs, in the transaction that removes them.
CREATE FUNCTION store.release_archived(pruner uuid, what text, ids uuid[]) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    copied uuid[];
BEGIN
    IF what NOT IN ('runs', 'other_events') OR NOT EXISTS (SELECT FROM store.archive) THEN
        RETURN ids;
    END IF;
    WITH released AS (DELETE FROM store.archived WHERE id = ANY (ids) RETURNING id, event_count)
    SELECT ARRAY(SELECT id FROM released a
                 WHERE event_count = CASE what WHEN 'runs' THEN (SELECT event_count FROM store.runs WHERE id = a.id) ELSE 0 END)
    INTO copied;
    IF cardinality(copied) = cardinality(ids) OR EXISTS (SELECT FROM store.archive WHERE waived_for = pruner) THEN
        RETURN ids;
    END IF;
    INSERT INTO store.spared SELECT unnest(ids) EXCEPT SELECT unnest(copied) ON CONFLICT DO NOTHING;
    RETURN copied;
END $$;
