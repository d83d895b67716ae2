-- The step of a batch that keeps what each run read and wrote. The caller has locked these runs.

CREATE FUNCTION store.has_later_schema(new store.run_datasets, old store.run_datasets) RETURNS boolean IMMUTABLE
RETURN new.schema_id IS NOT NULL AND (old.schema_id IS NULL
    OR (new.schema_rank >= 8, new.schema_at, new.schema_rank, new.schema_id)
     > (old.schema_rank >= 8, old.schema_at, old.schema_rank, old.schema_id));

CREATE FUNCTION store.write_uses(uses store.use_change[], runs uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO store.run_datasets AS u (run_id, is_output, dataset_id, job_id, first_seen, last_seen, lifecycle, facets,
                                         has_sources, schema_rank, schema_at, schema_id, version)
    SELECT run_id, is_output, dataset_id, job_id, first_seen::timestamptz, last_seen::timestamptz, traits & 31, facets,
           claims <> '{}', schema_rank, schema_at::timestamptz, schema_id, version
    FROM unnest(uses)
    WHERE first_seen IS NOT NULL
    ON CONFLICT (run_id, is_output, dataset_id, job_id) DO UPDATE SET
        first_seen  = least(u.first_seen, excluded.first_seen),
        last_seen   = greatest(u.last_seen, excluded.last_seen),
        lifecycle   = u.lifecycle | excluded.lifecycle,
        facets      = store.later(u.facets, excluded.facets, excluded.first_seen > u.last_seen),
        has_sources = u.has_sources OR excluded.has_sources,
        version     = greatest(u.version, excluded.version),
        schema_rank = CASE WHEN store.has_later_schema(excluded, u) THEN excluded.schema_rank ELSE u.schema_rank END,
        schema_at   = CASE WHEN store.has_later_schema(excluded, u) THEN excluded.schema_at ELSE u.schema_at END,
        schema_id   = CASE WHEN store.has_later_schema(excluded, u) THEN excluded.schema_id ELSE u.schema_id END
    WHERE excluded.last_seen > u.last_seen OR excluded.first_seen < u.first_seen
       OR u.lifecycle | excluded.lifecycle <> u.lifecycle OR excluded.has_sources > u.has_sources
       OR excluded.version > coalesce(u.version, '') OR store.has_later_schema(excluded, u)
       OR store.later(u.facets, excluded.facets, false) <> u.facets;

    UPDATE store.run_datasets u SET has_sources = true
    WHERE run_id = ANY (runs) AND lifecycle = 4 AND NOT has_sources
      AND (SELECT true FROM store.run_datasets input
           WHERE input.run_id = u.run_id AND NOT input.is_output AND input.job_id = u.job_id LIMIT 1);
END $$;
