SELECT EXISTS (SELECT FROM pg_roles WHERE rolname::text = $1),
       (SELECT tableowner = current_user AND tableowner::text <> $1 FROM pg_tables
        WHERE schemaname = 'store' AND tablename = 'migrations')
