SELECT CASE WHEN relname = 'packs' THEN 'Packs'
            WHEN relname IN ('events', 'event_counts') THEN 'Rows of events'
            WHEN relname IN ('runs', 'run_datasets', 'run_evidence', 'run_versions') THEN 'Facts of runs'
            WHEN relname IN ('job_version_runs', 'writes', 'failed_runs', 'failed_descendants', 'missed_writes', 'run_attempts')
                THEN 'Conclusions about runs'
            ELSE 'Jobs, datasets, facets and the rest' END,
       sum(pg_total_relation_size(relid))::bigint
FROM pg_stat_user_tables GROUP BY 1 ORDER BY 1
