-- The fields of datasets, and the results of tests on them.

-- Shared by every row of `facet_history`, and every `facets.fields_id`, that has the content.
CREATE TABLE store.fields (
    content_id  uuid NOT NULL,
    position    integer NOT NULL,
    field       text NOT NULL,
    type        text,
    description text,
    PRIMARY KEY (content_id, position)
);

-- The schemas that job events and dataset events gave. The event nobody has the latest of those that format 2
-- pruned, runs' included.
CREATE TABLE store.declared_schemas (
    schema_id uuid NOT NULL,  -- its row of `facet_history`
    at        timestamptz NOT NULL,
    event_id  uuid NOT NULL,
    PRIMARY KEY (schema_id, at, event_id)
);
CREATE INDEX declared_schemas_by_event ON store.declared_schemas (event_id, schema_id);

CREATE INDEX schemas_by_dataset ON store.facet_history (dataset_id) WHERE facet = 'schema';

CREATE INDEX writes_by_schema ON store.run_datasets (schema_id, schema_at, run_id) WHERE schema_id IS NOT NULL;

-- The latest result of each test on a dataset. The test nobody holds its latest metrics, and the dataset nobody has
-- the tests that name none.
CREATE TABLE store.test_results (
    dataset_id uuid NOT NULL,
    test_id    uuid NOT NULL,
    run_id     uuid,
    stamp      text COLLATE "C" NOT NULL,
    result     jsonb,
    due_at     timestamptz NOT NULL DEFAULT '-infinity',  -- one that was dated too far ahead waits in a row of its own
    PRIMARY KEY (dataset_id, test_id, due_at)
) WITH (fillfactor = 50);
CREATE INDEX tests_that_fail ON store.test_results (dataset_id) WHERE result @> '{"success": false}';
