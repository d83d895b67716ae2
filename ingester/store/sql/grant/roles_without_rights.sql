SELECT name::text FROM store.grantees()
WHERE CASE id WHEN 0 THEN NOT is_unlimited ELSE store.limit_of(name) = '' END ORDER BY 1
