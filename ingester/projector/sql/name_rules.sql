-- name: lock
-- Unlike a pass, this waits its turn.
LOCK store.catalog_lock IN EXCLUSIVE MODE

-- name: begin
-- Nothing would make the rules again after a crash.
SET LOCAL synchronous_commit TO DEFAULT;
SET LOCAL plan_cache_mode TO DEFAULT

-- name: in_force
SELECT * FROM store.name_rules ORDER BY kind, position

-- name: delete
DELETE FROM store.name_rules

-- name: insert
INSERT INTO store.name_rules SELECT * FROM unnest($1::store.name_rules[])

-- name: datasets
SELECT id FROM store.sent_datasets

-- name: spelled
SELECT dataset_id FROM store.spellings

-- name: jobs
SELECT id FROM store.jobs

-- name: respell
SELECT * FROM unnest(store.spell($2, ARRAY(
    SELECT (id, namespace, name)::store.sent_name FROM store.datasets WHERE id = ANY ($1)))) AS new
WHERE NOT EXISTS (  -- the columns left out follow from the rest, or from facets
    SELECT FROM store.spellings old WHERE dataset_id = new.dataset_id
      AND (key, base, ruled_id, rule, rooted, temporary, case_sensitive, is_path, ignore_symlinks) IS NOT DISTINCT FROM
          (new.key, new.base, new.ruled_id, new.rule, new.rooted, new.temporary, new.case_sensitive, new.is_path, new.ignore_symlinks)
    OFFSET 0)

-- name: rule_jobs
SELECT id, namespace, name FROM store.ruled($2, 'job', ARRAY(
    SELECT (id, namespace, name)::store.sent_name FROM store.jobs WHERE id = ANY ($1)))

-- name: queue
SELECT store.enqueue('backlog', name_ids => $1, job_ids => $2)

-- name: namings
SELECT 'dataset', n.dataset_id, n.node_id, d.namespace, d.name FROM store.nodes n JOIN store.datasets d ON d.id = n.node_id
UNION ALL
SELECT 'job', job_id, node_id, namespace, name FROM store.job_nodes

-- name: own_names
SELECT 'dataset', id, namespace, name FROM store.sent_datasets WHERE id = ANY ($1)
UNION ALL
SELECT 'job', id, namespace, name FROM store.jobs WHERE id = ANY ($1)

-- name: temporary
SELECT d.namespace, d.name FROM store.temporary_nodes t JOIN store.datasets d ON d.id = t.node_id
