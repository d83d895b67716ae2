SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'store' AND tablename = 'migrations')
