SELECT enumvals FROM pg_settings WHERE name = 'default_toast_compression'
