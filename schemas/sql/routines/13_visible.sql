-- The tables as the reader may see them. Schema `lineage` reads these, and so concludes what it would if the hidden
-- rows did not exist. A few functions that scan a whole table read the table itself, and check what they find. A test
-- plants a marker in what is hidden, and looks for it everywhere.
--
-- Each view needs its own check, as one call: a reader's condition can be tested on any table before any join. For
-- the same reason `facets` and `fields`, which belong to nobody, are only looked up from their owner, never joined.
-- `jobType` is the exception, as it holds nothing but words such as SPARK.

CREATE VIEW store.visible_datasets AS SELECT * FROM store.datasets
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_read(namespace, (SELECT store.limits()));

CREATE VIEW store.visible_jobs AS SELECT id, first_seen, last_seen, namespace, namespace_key, name, facets, documentation_id,
       tags_id,
       CASE WHEN store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_read(parent[2], (SELECT store.limits()))
            THEN parent END AS parent
FROM store.jobs
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_read(namespace, (SELECT store.limits()));

-- `parent_run_id` is for finding the children of a visible run, by its index. Show only `visible_parent_id`.
CREATE VIEW store.visible_runs AS SELECT *,
       CASE WHEN store.never_limited() OR (SELECT store.is_unlimited())
                 OR store.may_see_parent(parent_run_id, facets, (SELECT store.limits()))
            THEN parent_run_id END AS visible_parent_id,
       CASE WHEN store.never_limited() OR (SELECT store.is_unlimited())
                 OR store.may_see_run(root_run_id, NULL, NULL, (SELECT store.limits()))
            THEN root_run_id END AS visible_root_id
FROM store.runs
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see_run(id, job_id, job_conflict, (SELECT store.limits()));

-- A dataset event does not say which dataset it is about, a payload can say anything, and offsets count all events.
CREATE VIEW store.visible_events AS
SELECT id, event_time, received_at, run_id, job_id, event_type, producer, warnings,
       CASE WHEN store.never_limited() OR (SELECT store.is_unlimited()) THEN kafka_topic END AS kafka_topic,
       CASE WHEN store.never_limited() OR (SELECT store.is_unlimited()) THEN kafka_partition END AS kafka_partition,
       CASE WHEN store.never_limited() OR (SELECT store.is_unlimited()) THEN kafka_offset END AS kafka_offset,
       CASE WHEN store.never_limited() OR (SELECT store.is_unlimited()) THEN facet_ids END AS facet_ids,
       CASE WHEN store.never_limited() OR (SELECT store.is_unlimited()) THEN skeleton END AS skeleton
FROM store.all_events
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see_run(NULL, job_id, false, (SELECT store.limits()));

CREATE VIEW store.visible_run_datasets AS SELECT * FROM store.run_datasets
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see(job_id, dataset_id, NULL, (SELECT store.limits()));

CREATE VIEW store.visible_run_versions AS SELECT * FROM store.run_versions
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see(job_id, dataset_id, NULL, (SELECT store.limits()));

CREATE VIEW store.visible_job_edges AS SELECT * FROM store.job_edges
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see(job_id, dataset_id, NULL, (SELECT store.limits()));

CREATE VIEW store.visible_job_version_datasets AS SELECT * FROM store.job_version_datasets
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see(NULL, dataset_id, NULL, (SELECT store.limits()));

CREATE VIEW store.visible_job_versions AS SELECT id, job_id, digest, size, is_explicit, first_seen, last_seen, completed_at, open_at,
       declared_at, latest_run_id, completed_by, open_by,
       CASE WHEN store.never_limited() OR (SELECT store.is_unlimited()) THEN has_inputs
            ELSE EXISTS (SELECT FROM store.visible_job_version_datasets WHERE version_id = id AND NOT is_output)
       END AS has_inputs
FROM store.job_versions
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see(job_id, NULL, NULL, (SELECT store.limits()));

CREATE VIEW store.visible_claimed_edges AS SELECT * FROM store.claimed_edges
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see(NULL, source_id, target_id, (SELECT store.limits()));

CREATE VIEW store.visible_column_edges AS SELECT * FROM store.column_edges
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see(NULL, source_id, target_id, (SELECT store.limits()));

CREATE VIEW store.visible_facet_history AS SELECT * FROM store.facet_history
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see_history(dataset_id, detail, (SELECT store.limits()));

CREATE VIEW store.visible_test_results AS SELECT * FROM store.test_results
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see_test(dataset_id, stamp, (SELECT store.limits()));

CREATE VIEW store.visible_aliases AS SELECT * FROM store.aliases
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see(NULL, dataset_id, alias_id, (SELECT store.limits()));

-- A name whose canonical one is hidden stands alone.
CREATE VIEW store.visible_nodes AS SELECT * FROM store.nodes
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see(NULL, dataset_id, node_id, (SELECT store.limits()));

CREATE VIEW store.visible_job_nodes AS SELECT * FROM store.job_nodes
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR store.may_see_job_node(job_id, namespace, (SELECT store.limits()));

-- The facets whose typed values speak only of their owner. SQL text and error messages are not among them.
CREATE FUNCTION store.harmless_facets() RETURNS text[] IMMUTABLE PARALLEL SAFE
RETURN ARRAY['schema', 'documentation', 'jobType', 'ownership', 'tags', 'version', 'nominalTime', 'sourceCodeLocation',
             'inputStatistics', 'outputStatistics', 'lifecycleStateChange'];

-- Those of jobs and datasets.
CREATE VIEW store.visible_facets AS SELECT id, deleted, place, name, normal, fields_id FROM store.facets
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR name = ANY (store.harmless_facets());

-- Those of runs, inputs and outputs too.
CREATE VIEW store.visible_run_facets AS SELECT id, is_loose, hour, name, normal FROM store.all_facets
WHERE store.never_limited() OR (SELECT store.is_unlimited()) OR name = ANY (store.harmless_facets());

-- What cannot be vetted.
CREATE VIEW store.visible_bodies AS SELECT id, deleted, body FROM store.facets
WHERE store.never_limited() OR (SELECT store.is_unlimited());

CREATE VIEW store.visible_run_bodies AS SELECT id, is_loose, hour, body FROM store.all_facets
WHERE store.never_limited() OR (SELECT store.is_unlimited());

CREATE VIEW store.visible_dead_letters AS SELECT * FROM store.dead_letters
WHERE store.never_limited() OR (SELECT store.is_unlimited());

CREATE VIEW store.visible_name_rules AS SELECT * FROM store.name_rules
WHERE store.never_limited() OR (SELECT store.is_unlimited());
