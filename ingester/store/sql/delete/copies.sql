-- Removes what was copied from facets that the jobs $1 and the datasets $2 no longer have.
WITH facets AS (
    DELETE FROM store.facets f WHERE owner_id = ANY ($1::uuid[] || $2::uuid[]) AND id IS DISTINCT FROM right(
        CASE WHEN of_job THEN (SELECT facets ->> f.name FROM store.jobs WHERE id = owner_id)
             ELSE (SELECT facets ->> f.name FROM store.datasets WHERE id = owner_id) END, 32)::uuid
), errors AS (DELETE FROM store.projection_errors WHERE id = ANY ($1 || $2) AND changes IS NOT NULL)
UPDATE store.jobs SET integration = NULL, job_type = NULL, processing_type = NULL
WHERE id = ANY ($1) AND NOT facets ? 'jobType' AND num_nonnulls(integration, job_type, processing_type) > 0
