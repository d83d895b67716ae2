-- What is installed, for a server whose role may read nothing in `store`.

CREATE OR REPLACE VIEW lineage.schema_version AS SELECT version, routines FROM store.migrations ORDER BY version DESC LIMIT 1;
CALL store.describe('schema_version', 'One row: how far `ingester migrate` has brought this database.',
    'version', 'The number of the last migration.',
    'routines', 'A checksum for each set of views and functions that was installed at this version, the present one last.');
