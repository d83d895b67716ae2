-- The step of a batch that keeps each run with its job version. A run moves on to another when it names more.
-- Which versions exist with no run depends on the order of events; nothing else does.

-- A version's digest is the XOR of these, so adding a dataset does not mean reading the others.
CREATE FUNCTION store.mark(is_output boolean, dataset_id uuid, traits smallint, claims uuid[]) RETURNS bigint
IMMUTABLE PARALLEL SAFE
RETURN uuid_hash_extended(dataset_id, hash_array_extended(claims, 0) # (2 * traits + is_output::integer));

-- A smaller version is cheap to copy, and is kept with no run, since the next run will pass through it too.
CREATE FUNCTION store.is_wide(size integer) RETURNS boolean IMMUTABLE PARALLEL SAFE RETURN size > 5;

-- `changed` holds the datasets that are new to the run or differ, and `digest` is that of the version it now needs.
CREATE TYPE store.version_move AS (
    run_id uuid, job_id uuid, old_id uuid, old_size integer, digest bigint, declared_at timestamptz,
    changed store.job_version_datasets[]);

CREATE FUNCTION store.version_moves(uses store.use_change[]) RETURNS SETOF store.version_move STABLE
BEGIN ATOMIC
    SELECT run_id, job_id, old_id, coalesce(v.size, 0), coalesce(v.digest, 0) # difference, declared_at::timestamptz, changed
    FROM (SELECT u.run_id, u.job_id, old.version_id AS old_id, max(u.declared_at COLLATE "C") AS declared_at,
                 bit_xor(store.mark(u.is_output, u.dataset_id, merged.traits, merged.claims)
                         # coalesce(store.mark(u.is_output, u.dataset_id, was.traits, was.claims), 0)) AS difference,
                 array_agg((NULL, u.dataset_id, u.is_output, merged.traits, merged.claims)::store.job_version_datasets)
                     FILTER (WHERE (merged.traits, merged.claims) IS DISTINCT FROM (was.traits, was.claims)) AS changed
          FROM unnest(uses) u
          LEFT JOIN LATERAL (SELECT version_id FROM store.job_version_runs r
                             WHERE r.run_id = u.run_id AND r.job_id = u.job_id OFFSET 0) old ON true
          LEFT JOIN LATERAL (SELECT traits, claims FROM store.job_version_datasets d
                             WHERE (d.version_id, d.is_output, d.dataset_id) = (old.version_id, u.is_output, u.dataset_id)
                             OFFSET 0) was ON true
          CROSS JOIN LATERAL (
              SELECT u.traits | coalesce(was.traits, 0::smallint) AS traits,
                     CASE WHEN was.claims IS NULL OR was.claims <@ u.claims::uuid[] THEN u.claims::uuid[]
                          ELSE ARRAY(SELECT DISTINCT unnest(was.claims || u.claims::uuid[]) ORDER BY 1) END AS claims
              OFFSET 0) merged
          GROUP BY 1, 2, 3) AS run
    LEFT JOIN LATERAL (SELECT size, digest FROM store.job_versions WHERE id = old_id OFFSET 0) v ON true;
END;

-- Changes a wide version that no other run has, so that a run that names its datasets one by one stays linear.
CREATE FUNCTION store.grow_version(move store.version_move) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM store.job_version_runs WHERE version_id = move.old_id AND run_id <> move.run_id)
       OR EXISTS (SELECT FROM store.job_versions WHERE job_id = move.job_id AND digest = move.digest) THEN
        RETURN;
    END IF;
    INSERT INTO store.job_version_claims (history_id, dataset_id, version_id)
    SELECT unnest(claims), dataset_id, move.old_id FROM unnest(move.changed)
    ON CONFLICT DO NOTHING;
    WITH written AS (
        INSERT INTO store.job_version_datasets (version_id, dataset_id, is_output, traits, claims)
        SELECT move.old_id, dataset_id, is_output, traits, claims FROM unnest(move.changed)
        ON CONFLICT (version_id, is_output, dataset_id) DO UPDATE SET traits = excluded.traits, claims = excluded.claims
        RETURNING xmax = 0 AS is_new, is_output, traits
    )
    UPDATE store.job_versions v SET (digest, size, has_inputs, is_explicit) = (
        SELECT move.digest, v.size + count(*) FILTER (WHERE is_new), v.has_inputs OR bool_or(NOT is_output),
               v.is_explicit OR bool_or(traits & 512 <> 0)
        FROM written)
    WHERE id = move.old_id;
END $$;

CREATE FUNCTION store.add_versions(moves store.version_move[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH missing AS MATERIALIZED (
        SELECT DISTINCT ON (job_id, digest) gen_random_uuid() AS id, job_id, digest, old_id, changed
        FROM unnest(moves) m
        WHERE changed IS NOT NULL
          AND (SELECT true FROM store.job_versions v WHERE v.job_id = m.job_id AND v.digest = m.digest) IS NULL
    ), members AS MATERIALIZED (
        SELECT DISTINCT ON (m.id, d.is_output, d.dataset_id) m.id, m.job_id, m.digest, d.*
        FROM missing m CROSS JOIN LATERAL (
            SELECT * FROM unnest(m.changed) UNION ALL SELECT * FROM store.job_version_datasets WHERE version_id = m.old_id) d
        ORDER BY m.id, d.is_output, d.dataset_id, d.version_id NULLS FIRST
    ), datasets AS (
        INSERT INTO store.job_version_datasets (version_id, dataset_id, is_output, traits, claims)
        SELECT id, dataset_id, is_output, traits, claims FROM members
    ), claims AS (
        INSERT INTO store.job_version_claims (history_id, dataset_id, version_id)
        SELECT unnest(claims), dataset_id, id FROM members
    )
    INSERT INTO store.job_versions (id, job_id, digest, size, has_inputs, is_explicit)
    SELECT id, job_id, digest, count(*), bool_or(NOT is_output), bool_or(traits & 512 <> 0)
    FROM members GROUP BY id, job_id, digest;
END $$;

CREATE FUNCTION store.delete_versions(ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM store.job_versions WHERE id = ANY (ids);
    WITH gone AS (DELETE FROM store.job_version_datasets WHERE version_id = ANY (ids) RETURNING *)
    DELETE FROM store.job_version_claims c USING (SELECT unnest(claims) AS id, dataset_id, version_id FROM gone) claim
    WHERE (c.history_id, c.dataset_id, c.version_id) = (claim.id, claim.dataset_id, claim.version_id);
END $$;

CREATE FUNCTION store.latest_run(version uuid, wanted "char", before timestamptz)
RETURNS SETOF store.job_version_runs STABLE
BEGIN ATOMIC
    SELECT * FROM store.job_version_runs WHERE version_id = version AND status = wanted AND at <= before
    ORDER BY at DESC, run_id DESC LIMIT 1;
END;

-- For each version, the earliest of the runs that came to it, and of those that left.
CREATE TYPE store.version_traffic AS (id uuid, came timestamptz, went timestamptz);

CREATE FUNCTION store.sum_up_versions(traffic store.version_traffic[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    unused uuid[];
BEGIN
    WITH summed AS (
        UPDATE store.job_versions v
        SET (first_seen, last_seen, latest_run_id, completed_at, completed_by, open_at, open_by, declared_at) = (
            SELECT CASE WHEN t.went <= v.first_seen
                        THEN (SELECT min(first_seen) FROM store.job_version_runs WHERE version_id = v.id)
                        ELSE least(v.first_seen, t.came) END,
                   max(r.last_seen), (array_agg(r.run_id ORDER BY r.last_seen DESC, r.run_id DESC))[1],
                   max(r.at) FILTER (WHERE kind = 'c'), (array_agg(r.run_id) FILTER (WHERE kind = 'c'))[1],
                   max(r.at) FILTER (WHERE kind = 'o'), (array_agg(r.run_id) FILTER (WHERE kind = 'o'))[1],
                   max(r.at) FILTER (WHERE kind = 'd')
            FROM (SELECT kind, l.* FROM unnest('{c, o, f, d}'::"char"[]) AS kind
                  CROSS JOIN store.latest_run(v.id, kind, 'infinity') l
                  UNION ALL
                  (SELECT NULL, * FROM store.job_version_runs WHERE version_id = v.id AND last_seen > at
                   ORDER BY last_seen DESC, run_id DESC LIMIT 1)) r)
        FROM unnest(traffic) t
        WHERE v.id = t.id
        RETURNING v.id, v.last_seen IS NULL AND store.is_wide(v.size) AS is_unused
    )
    SELECT array_agg(id) INTO unused FROM summed WHERE is_unused;
    IF unused IS NOT NULL THEN
        PERFORM store.delete_versions(unused);
    END IF;
END $$;

-- `runs` are all whose rows may have changed. The caller has locked their jobs, so nobody else touches these versions.
CREATE FUNCTION store.write_job_versions(uses store.use_change[], runs uuid[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moves CONSTANT store.version_move[] := ARRAY(SELECT m FROM store.version_moves(uses) m);
    traffic store.version_traffic[];
BEGIN
    PERFORM store.grow_version(m) FROM unnest(moves) m WHERE store.is_wide(old_size) AND changed IS NOT NULL;
    PERFORM store.add_versions(moves);

    WITH placed AS (
        SELECT run_id, job_id, max(declared_at) AS declared_at, (array_agg(new_id) FILTER (WHERE is_move))[1] AS new_id,
               (array_agg(old) FILTER (WHERE NOT is_move))[1] AS old
        FROM (SELECT true AS is_move, run_id, job_id, declared_at, NULL::store.job_version_runs AS old,
                     (SELECT id FROM store.job_versions v WHERE v.job_id = m.job_id AND v.digest = m.digest) AS new_id
              FROM unnest(moves) m WHERE changed IS NOT NULL
              UNION ALL
              SELECT false, run_id, job_id, NULL, r, NULL FROM store.job_version_runs r WHERE run_id = ANY (runs)) AS each
        GROUP BY run_id, job_id
    ), fresh AS MATERIALIZED (
        SELECT p.old, p.run_id, p.job_id, coalesce(p.new_id, (p.old).version_id) AS version_id,
               coalesce(p.declared_at, r.first_event_at) AS first_seen, coalesce(p.declared_at, r.last_event_at) AS last_seen,
               coalesce(p.declared_at, CASE WHEN r.types >= 8 THEN r.ended_at END, r.last_event_at) AS at,
               (CASE WHEN p.declared_at IS NOT NULL THEN 'd' WHEN r.types >= 16 THEN 'f' WHEN r.types >= 8 THEN 'c'
                     ELSE 'o' END)::"char" AS status
        FROM placed p LEFT JOIN LATERAL (
            SELECT first_event_at, last_event_at, ended_at, coalesce(attempt_types, types) AS types
            FROM store.runs WHERE id = p.run_id OFFSET 0) r ON true
    ), changed AS MATERIALIZED (
        SELECT * FROM fresh
        WHERE old IS DISTINCT FROM (run_id, job_id, version_id, first_seen, last_seen, at, status)::store.job_version_runs
    ), written AS (
        INSERT INTO store.job_version_runs (run_id, job_id, version_id, first_seen, last_seen, at, status)
        SELECT run_id, job_id, version_id, first_seen, last_seen, at, status FROM changed
        ON CONFLICT (run_id, job_id) DO UPDATE SET
            version_id = excluded.version_id, first_seen = excluded.first_seen, last_seen = excluded.last_seen,
            at = excluded.at, status = excluded.status
    )
    SELECT array_agg(t::store.version_traffic) INTO traffic
    FROM (SELECT id, min(came), min(went)
          FROM (SELECT version_id, first_seen, NULL FROM changed
                UNION ALL
                SELECT (old).version_id, NULL, (old).first_seen FROM changed WHERE (old).version_id <> version_id
          ) AS each (id, came, went)
          GROUP BY id) t;
    PERFORM store.sum_up_versions(traffic);
END $$;

-- Removes what was derived for these runs. The caller has shut the workers out, or locked the runs and their jobs.
CREATE FUNCTION store.forget_runs(ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    traffic store.version_traffic[];
BEGIN
    DELETE FROM store.runs WHERE id = ANY (ids);
    DELETE FROM store.run_datasets WHERE run_id = ANY (ids);
    DELETE FROM store.run_versions WHERE run_id = ANY (ids);
    WITH gone AS (DELETE FROM store.job_version_runs WHERE run_id = ANY (ids) RETURNING version_id)
    SELECT array_agg((version_id, NULL, NULL)::store.version_traffic) INTO traffic
    FROM (SELECT DISTINCT version_id FROM gone) AS each;
    PERFORM store.sum_up_versions(traffic);
END $$;
