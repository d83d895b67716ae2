-- Jobs, datasets and runs as the reader may see them. Every row of schema `lineage` is joined to those that it names, and
-- that is all that rights do: no conclusion depends on who asks. Text that may name anything is for readers without limits.

CREATE VIEW store.visible_datasets AS SELECT * FROM store.datasets WHERE store.may_read(namespace, (SELECT store.limits()));

CREATE VIEW store.visible_jobs AS SELECT * FROM store.jobs WHERE store.may_read(namespace, (SELECT store.limits()));

-- The parent comes through a join, since no index would serve a search by an expression.
CREATE VIEW store.visible_runs AS
SELECT r.*, j.namespace AS job_namespace, j.name AS job_name, j.integration, j.job_type, link.parent_run_id AS visible_parent_id
FROM store.runs r JOIN store.visible_jobs j ON j.id = r.job_id
LEFT JOIN store.runs link ON link.id = r.id AND link.parent_run_id IS NOT NULL
    AND ((SELECT store.is_unlimited()) OR store.may_see_parent(link.parent_run_id, link.id, (SELECT store.limits())))
WHERE CASE WHEN r.job_conflict THEN (SELECT store.is_unlimited()) OR store.may_see_run(r.id, (SELECT store.limits())) END IS NOT FALSE;

CREATE VIEW store.latest_results AS
SELECT * FROM store.test_results t
WHERE due_at <= now() AND NOT EXISTS (
    SELECT FROM store.test_results later WHERE (later.dataset_id, later.test_id) = (t.dataset_id, t.test_id)
      AND later.due_at <= now() AND (later.sort_key, later.due_at) > (t.sort_key, t.due_at));

-- A test's name may tell what else its job reads, so it needs the job too, and its event to tell which that is.
CREATE VIEW store.visible_test_results AS
SELECT t.*, d.namespace, d.name, j.namespace AS job_namespace, j.name AS job_name
FROM store.latest_results t
LEFT JOIN store.datasets d ON d.id = t.dataset_id
LEFT JOIN store.jobs j ON j.id = (SELECT job_id FROM store.events WHERE id = store.event_of(right(t.sort_key, 60)))
WHERE store.may_read(j.namespace, (SELECT store.limits())) AND store.may_read(coalesce(d.namespace, j.namespace), (SELECT store.limits()));

-- The canonical name of a node; no row if it is hidden. The second half is reached only if that name is.
CREATE FUNCTION store.node_name(node uuid, limits text[]) RETURNS TABLE (namespace text, name text) STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT namespace, name FROM store.datasets WHERE id = node AND store.may_read(namespace, limits)
    UNION ALL
    SELECT namespace, name FROM store.datasets WHERE id = store.shown_as(node, limits)
    LIMIT 1;
END;

-- The canonical name of a job, or its own if that is hidden. No row for the nil job.
CREATE FUNCTION store.job_name(job uuid, limits text[]) RETURNS TABLE (namespace text, name text) STABLE
BEGIN ATOMIC
    SELECT coalesce(n.namespace, j.namespace), coalesce(n.name, j.name)
    FROM store.jobs j LEFT JOIN store.job_nodes n ON n.job_id = j.id AND store.may_read(n.namespace, limits) WHERE j.id = job;
END;

-- Each dataset with its node and canonical name.
CREATE VIEW store.named_datasets AS
SELECT d.*, coalesce(n.node_id, d.id) AS node_id, coalesce(c.namespace, d.namespace) AS canonical_namespace,
       coalesce(c.name, d.name) AS canonical_name
FROM store.visible_datasets d
LEFT JOIN store.nodes n ON n.dataset_id = d.id
LEFT JOIN store.datasets c ON c.id = CASE WHEN n.node_id IS NULL OR (SELECT store.is_unlimited()) THEN n.node_id
                                          ELSE store.shown_as(n.node_id, (SELECT store.limits())) END;
