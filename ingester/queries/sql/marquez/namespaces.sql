SELECT namespace, least(first_job_at, first_dataset_at), first_dataset_at
FROM lineage.namespaces ORDER BY namespace COLLATE "C"
