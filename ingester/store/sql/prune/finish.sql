DELETE FROM store.pruned_versions p WHERE NOT EXISTS (SELECT FROM store.job_versions WHERE shape_id = p.shape_id);
SELECT store.forget_statements()
