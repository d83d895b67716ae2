-- The keys of the rows that the jobs $1 and the datasets $2 have among those that runs share. A test that names no dataset is
-- its job's, which is known only for a deleted event.
SELECT ARRAY(SELECT (job_id, is_output, dataset_id) FROM store.job_edges WHERE job_id = ANY ($1)),
       ARRAY(SELECT ROW(id) FROM store.facet_history WHERE dataset_id = ANY ($2)
             UNION ALL
             SELECT ROW(id) FROM store.facet_history WHERE dataset_id = store.nil_id() AND job_id = ANY ($1)),
       ARRAY(SELECT (dataset_id, test_id, due_at) FROM store.test_results WHERE dataset_id = ANY ($2)
             UNION ALL
             SELECT (dataset_id, test_id, due_at) FROM store.test_results
             WHERE dataset_id = store.nil_id() AND (SELECT job_id = ANY ($1) FROM store.deleted_events WHERE id = store.event_of(sort_key)))
