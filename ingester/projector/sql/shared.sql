-- Each of the first five takes the columns of its table's key.

-- name: jobs
SELECT id, first_seen, last_seen, facets, parent FROM store.jobs WHERE id = ANY ($1)

-- name: datasets
SELECT id, first_seen, last_seen, facets, NULL::text[] FROM store.datasets WHERE id = ANY ($1)

-- name: job_edges
-- In the form of `store.run_dataset`, or it might read all the jobs of each dataset.
SELECT e.* FROM unnest($1::uuid[], $2::boolean[], $3::uuid[]) AS asked (job, as_output, dataset)
JOIN LATERAL (SELECT * FROM store.job_edges WHERE (job_id, is_output, dataset_id) >= (job, as_output, dataset) AND job_id <= job
              ORDER BY job_id, is_output, dataset_id LIMIT 1) e ON (is_output, dataset_id) = (as_output, dataset)

-- name: history
SELECT * FROM store.facet_history WHERE id = ANY ($1)

-- name: tests
SELECT t.* FROM unnest($1::uuid[], $2::uuid[], $3::timestamptz[]) AS asked (dataset_id, test_id, due_at)
JOIN store.test_results t USING (dataset_id, test_id, due_at)

-- name: update_jobs
UPDATE store.jobs j SET first_seen = coalesce(n.first_seen, j.first_seen), last_seen = coalesce(n.last_seen, j.last_seen),
                        facets = n.facets, parent = n.parent
FROM unnest($1::store.named[]) n WHERE j.id = n.id

-- name: update_datasets
UPDATE store.datasets d SET first_seen = n.first_seen, last_seen = n.last_seen, facets = n.facets
FROM unnest($1::store.named[]) n WHERE d.id = n.id

-- name: rederived
SELECT id, value FROM store.rederived WHERE id = ANY ($1)

-- name: save_rederived
INSERT INTO store.rederived SELECT * FROM unnest($1::uuid[], $2::bytea[]) ON CONFLICT (id) DO UPDATE SET value = excluded.value

-- name: events
SELECT id, payload FROM store.stored_events($1, $2)

-- name: save_facets
WITH saved AS (
    INSERT INTO store.facets (owner_id, of_job, id, name, deleted, normal, body, name_key)
    SELECT *, hashtextextended(name, 0)
    FROM unnest($1::uuid[], $2::boolean[], $3::uuid[], $4::text[], $5::boolean[], $6::jsonb[], $7::text[]) AS sent (owner_id, of_job, id, name)
    ON CONFLICT (owner_id, of_job, name_key) DO UPDATE SET
        id = excluded.id, deleted = excluded.deleted, normal = excluded.normal, body = excluded.body
    RETURNING owner_id, of_job, name, normal)
UPDATE store.jobs j SET integration = normal ->> 'integration', job_type = normal ->> 'job_type',
                        processing_type = normal ->> 'processing_type'
FROM saved WHERE of_job AND saved.name = 'jobType' AND j.id = owner_id
  AND (integration, job_type, processing_type) IS DISTINCT FROM (normal ->> 'integration', normal ->> 'job_type', normal ->> 'processing_type')
RETURNING j.id

-- name: stored_contents
SELECT content FROM unnest($1::uuid[]) AS content WHERE (SELECT true FROM store.fields WHERE content_id = content LIMIT 1)

-- name: save_details
UPDATE store.facet_history h SET detail = n.detail FROM unnest($1::uuid[], $2::jsonb[]) AS n (id, detail) WHERE h.id = n.id

-- name: add_aliases
INSERT INTO store.aliases
SELECT dataset_id, alias_id, hashtextextended(type, 0), type FROM unnest($1::uuid[], $2::uuid[], $3::text[]) AS n (dataset_id, alias_id, type)
ON CONFLICT DO NOTHING
RETURNING dataset_id
