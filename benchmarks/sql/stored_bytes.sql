-- Every table of the contender's, with its indexes, TOAST and dead rows.
SELECT coalesce(sum(pg_total_relation_size(relid)), 0)::bigint FROM pg_stat_user_tables
