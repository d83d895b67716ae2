SELECT store.apply_name_rules($1::store.name_rules[], $2)::text
