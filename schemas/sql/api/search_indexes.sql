-- The indexes behind `search`.

-- Call it again if pg_trgm becomes available later.
CREATE PROCEDURE store.index_for_search() LANGUAGE plpgsql AS $$
DECLARE
    index record;
BEGIN
    CREATE EXTENSION IF NOT EXISTS pg_trgm SCHEMA store;
    FOR index IN
        SELECT * FROM (VALUES
            ('jobs_by_text', 'jobs', 'name', 'true'),
            ('datasets_by_text', 'datasets', 'name', 'true'),
            ('fields_by_text', 'fields', 'field', 'true'),
            ('fields_by_description', 'fields', 'description', 'description IS NOT NULL'),
            ('facets_by_description', 'facets', '(normal ->> ''description'')', 'name = ''documentation''')
        ) AS wanted (name, relation, expression, predicate)
    LOOP
        -- Every search reads the whole pending list, so keep it short.
        EXECUTE format('CREATE INDEX IF NOT EXISTS %I ON store.%I USING gin (%s %s.gin_trgm_ops) '
                       'WITH (gin_pending_list_limit = 256) WHERE %s',
                       index.name, index.relation, index.expression,
                       (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_trgm'), index.predicate);
    END LOOP;
EXCEPTION WHEN OTHERS THEN  -- each host of Postgres has its own way to refuse an extension
    RAISE NOTICE 'search will work without pg_trgm, but more slowly: %', SQLERRM;
END $$;
CALL store.index_for_search();

-- Lets search find the descriptions without reading every facet, even with no trigram index.
CREATE INDEX facets_that_document ON store.facets (owner_id) WHERE name = 'documentation';
CREATE INDEX facets_that_own ON store.facets (owner_id) WHERE name = 'ownership';

-- A name of rank 1 or 2 has the same ending as the text.
CREATE FUNCTION store.ending(name text) RETURNS integer IMMUTABLE PARALLEL SAFE
RETURN hashtext(lower(split_part(translate(name, '/:', '..'), '.', -1)));

CREATE INDEX jobs_by_ending ON store.jobs (store.ending(name), length(name), id);
CREATE INDEX datasets_by_ending ON store.datasets (store.ending(name), length(name), id);
CREATE INDEX fields_by_ending ON store.fields (store.ending(field), length(field), content_id, position);

-- An equality, so that Postgres takes it to be rare.
CREATE FUNCTION store.is_beyond_ascii(text text) RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN sign(octet_length(text) - length(text)) = 1;

-- A search for two letters goes by trigrams where the text is ASCII, and reads all of these.
CREATE INDEX jobs_beyond_ascii ON store.jobs ((true)) WHERE store.is_beyond_ascii(name);
CREATE INDEX datasets_beyond_ascii ON store.datasets ((true)) WHERE store.is_beyond_ascii(name);
CREATE INDEX fields_beyond_ascii ON store.fields ((true)) WHERE store.is_beyond_ascii(field);
CREATE INDEX field_descriptions_beyond_ascii ON store.fields ((true)) WHERE store.is_beyond_ascii(description);
CREATE INDEX descriptions_beyond_ascii ON store.facets ((true))
    WHERE name = 'documentation' AND store.is_beyond_ascii(normal ->> 'description');

-- The first names that hold a very common text.
CREATE INDEX jobs_by_start_of_name ON store.jobs ((left(name, 400) COLLATE "C"));
CREATE INDEX datasets_by_start_of_name ON store.datasets ((left(name, 400) COLLATE "C"));
