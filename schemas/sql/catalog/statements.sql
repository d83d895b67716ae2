-- Column lineage from SQL: what the projector and the commands share.

-- The content of a node's schema, if that has types and so lists every field.
CREATE FUNCTION store.typed_content(node uuid) RETURNS uuid LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT content_id FROM store.node_schemas s WHERE node_id = node AND is_current
              AND (SELECT true FROM store.fields WHERE content_id = s.content_id AND type <> '' LIMIT 1));
END $$;

-- Call it after events have been removed.
CREATE FUNCTION store.forget_statements() RETURNS void LANGUAGE sql
BEGIN ATOMIC
    DELETE FROM store.statements s WHERE NOT EXISTS (SELECT FROM store.events WHERE statement_id = s.id);
END;
