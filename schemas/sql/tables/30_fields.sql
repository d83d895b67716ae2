-- The fields of datasets, and the results of tests on them.

-- Shared by every note, and every `facets.fields_id`, that has the content.
CREATE TABLE store.fields (
    content_id  uuid NOT NULL,
    position    integer NOT NULL,
    field       text NOT NULL,
    type        text,
    description text,
    PRIMARY KEY (content_id, position)
);

-- The latest result of each test on a dataset. The test nobody holds its latest metrics.
CREATE TABLE store.test_results (
    dataset_id uuid NOT NULL,
    test_id    uuid NOT NULL,
    run_id     uuid,
    stamp      text COLLATE "C" NOT NULL,
    result     jsonb,
    PRIMARY KEY (dataset_id, test_id)
) WITH (fillfactor = 50);
