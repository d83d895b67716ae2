-- What `ingester rebuild --mask` does about text that pruned events left behind. Each function takes the ids of jobs,
-- datasets or rows of the history.

-- Text that was copied out of facets which may be gone, as JSON: fields' descriptions, tests' results and versions.
CREATE FUNCTION store.copies_in(ids uuid[]) RETURNS SETOF text STABLE
BEGIN ATOMIC
    SELECT to_jsonb(description)::text FROM store.fields
    WHERE content_id = ANY (ARRAY(SELECT content_id FROM store.facet_history WHERE id = ANY (ids))) AND description IS NOT NULL
    UNION
    SELECT result::text FROM store.test_results WHERE dataset_id = ANY (ids) AND result IS NOT NULL
    UNION
    SELECT to_jsonb(pruned_version)::text FROM store.datasets WHERE id = ANY (ids) AND pruned_version IS NOT NULL;
END;

CREATE FUNCTION store.replace_copies(ids uuid[], sent text[], masked text[]) RETURNS void
BEGIN ATOMIC
    UPDATE store.fields SET description = pair.masked::jsonb #>> '{}' FROM unnest(sent, masked) AS pair (sent, masked)
    WHERE content_id = ANY (ARRAY(SELECT content_id FROM store.facet_history WHERE id = ANY (ids)))
      AND to_jsonb(description)::text = pair.sent;
    UPDATE store.test_results SET result = pair.masked::jsonb FROM unnest(sent, masked) AS pair (sent, masked)
    WHERE dataset_id = ANY (ids) AND result::text = pair.sent;
    UPDATE store.datasets SET pruned_version = pair.masked::jsonb #>> '{}' FROM unnest(sent, masked) AS pair (sent, masked)
    WHERE id = ANY (ids) AND to_jsonb(pruned_version)::text = pair.sent;
END;

CREATE FUNCTION store.names_in(ids uuid[]) RETURNS TABLE (namespace text, name text) STABLE
BEGIN ATOMIC
    SELECT namespace, name FROM store.jobs WHERE id = ANY (ids)
    UNION
    SELECT parent[2], parent[3] FROM store.jobs WHERE id = ANY (ids) AND parent[3] IS NOT NULL
    UNION
    SELECT namespace, name FROM store.datasets WHERE id = ANY (ids)
    UNION
    SELECT detail ->> 'namespace', detail ->> 'name' FROM store.facet_history WHERE id = ANY (ids) AND detail ? 'name';
END;

-- `latest` are the new owner's facets, once the old one's are merged in.
CREATE FUNCTION store.hand_over_facets(is_job boolean, old_id uuid, new_id uuid, latest jsonb) RETURNS void
BEGIN ATOMIC
    WITH gone AS (DELETE FROM store.facets WHERE owner_id = old_id AND of_job = is_job RETURNING *)
    INSERT INTO store.facets (owner_id, of_job, id, name, name_key, deleted, normal, body)
    SELECT new_id, of_job, id, name, name_key, deleted, normal, body FROM gone WHERE id = right(latest ->> name, 32)::uuid
    ON CONFLICT (owner_id, of_job, name_key) DO UPDATE SET
        id = excluded.id, deleted = excluded.deleted, normal = excluded.normal, body = excluded.body;
END;

-- A job or dataset hands its times and facets on to the masked name, and what else it had goes.
CREATE FUNCTION store.replace_name(ids uuid[], old text[], new text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    old_id CONSTANT uuid := store.name_id(old[1], old[2]);
    new_id CONSTANT uuid := store.name_id(new[1], new[2]);
    latest jsonb;
BEGIN
    UPDATE store.jobs SET parent = parent[1] || new WHERE id = ANY (ids) AND parent[2:3] = old;
    PERFORM store.forget_history(ARRAY(
        SELECT id FROM store.facet_history WHERE id = ANY (ids) AND ARRAY[detail ->> 'namespace', detail ->> 'name'] = old));
    IF old_id <> ALL (ids) THEN
        RETURN;
    END IF;

    WITH gone AS (DELETE FROM store.jobs WHERE id = old_id AND last_seen < store.horizon() RETURNING *)
    INSERT INTO store.jobs AS j (id, namespace, name, first_seen, last_seen, facets, parent)
    SELECT new_id, new[1], new[2], first_seen, last_seen, facets, parent FROM gone
    ON CONFLICT (id) DO UPDATE SET first_seen = least(j.first_seen, excluded.first_seen), last_seen = greatest(j.last_seen, excluded.last_seen),
                                   facets = store.later(j.facets, excluded.facets), parent = greatest(j.parent, excluded.parent)
    RETURNING facets INTO latest;
    IF FOUND THEN
        PERFORM store.hand_over_facets(true, old_id, new_id, latest);
        DELETE FROM store.job_edges WHERE job_id = old_id;
    END IF;

    IF EXISTS (SELECT FROM store.datasets WHERE id = old_id AND (last_seen >= store.horizon()) IS NOT TRUE) THEN
        WITH gone AS (DELETE FROM store.datasets WHERE id = old_id RETURNING *)
        INSERT INTO store.datasets AS d (id, namespace, name, first_seen, last_seen, facets)
        SELECT new_id, new[1], new[2], first_seen, last_seen, facets FROM gone WHERE first_seen IS NOT NULL
        ON CONFLICT (id) DO UPDATE SET first_seen = least(d.first_seen, excluded.first_seen),
                                       last_seen = greatest(d.last_seen, excluded.last_seen), facets = store.later(d.facets, excluded.facets)
        RETURNING facets INTO latest;
        PERFORM store.hand_over_facets(false, old_id, new_id, latest);
        DELETE FROM store.aliases WHERE dataset_id = old_id OR alias_id = old_id;
        DELETE FROM store.job_edges WHERE dataset_id = old_id;
        DELETE FROM store.test_results WHERE dataset_id = old_id;
        PERFORM store.forget_history(ARRAY(SELECT id FROM store.facet_history WHERE dataset_id = old_id));
    END IF;
END $$;
