SELECT pg_database_size(current_database()), current_setting('transaction_read_only')::boolean
