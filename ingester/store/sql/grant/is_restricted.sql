SELECT to_regrole(quote_ident($1))::oid IN (SELECT id FROM store.restricted_roles()) IS TRUE
