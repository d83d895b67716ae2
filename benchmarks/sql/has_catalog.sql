SELECT to_regclass('store.queue') IS NOT NULL
