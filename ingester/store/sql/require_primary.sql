-- What is read from a replica lags behind our own writes.
DO $$
BEGIN
    IF pg_is_in_recovery() THEN
        RAISE 'the server is a replica, in a read-only transaction' USING ERRCODE = 'read_only_sql_transaction';
    END IF;
END $$
