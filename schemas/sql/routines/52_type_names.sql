-- Whether two engines mean the same type.

-- Each row lists the words for one type. A row for a store comes before those for all. To add a word, add it here.
CREATE VIEW store.type_words (system, words) AS VALUES
    (NULL, '{text, string, varchar, character varying, nvarchar, varchar2, nvarchar2, clob, utf8, str}'::text[]),
    (NULL, '{char, character, bpchar, nchar}'),
    (NULL, '{tinyint, byte}'),
    (NULL, '{smallint, short, int2, int16, smallserial}'),
    (NULL, '{integer, int, int4, int32, serial}'),
    (NULL, '{bigint, long, int8, int64, bigserial}'),
    (NULL, '{real, float, float4, float32, binary_float}'),
    (NULL, '{double, double precision, float8, float64, binary_double}'),
    (NULL, '{decimal, numeric, number, dec}'),
    (NULL, '{boolean, bool}'),
    (NULL, '{binary, varbinary, bytea, bytes, blob}'),
    (NULL, '{time, time without time zone}'),
    (NULL, '{timetz, time with time zone}'),
    (NULL, '{timestamp, timestamp without time zone, timestamp_ntz, datetime, datetime2}'),
    (NULL, '{timestamptz, timestamp with time zone, timestamp with local time zone, timestamp_tz, timestamp_ltz, datetimeoffset}'),
    (NULL, '{array, list}'),
    (NULL, '{struct, row, record}'),
    ('bigquery', '{bigint, integer, int, smallint, tinyint}'),
    ('bigquery', '{double, float}'),
    ('snowflake', '{decimal, fixed, integer, int, bigint, long, smallint, tinyint}'),
    ('snowflake', '{double, float, float4, real}'),
    ('clickhouse', '{tinyint, int8}'),
    ('sqlserver', '{boolean, bit}'),
    ('mssql', '{boolean, bit}');

CREATE FUNCTION store.type_word(word text, store_name text) RETURNS text STABLE
RETURN coalesce((SELECT words[1] FROM store.type_words WHERE word = ANY (words) AND coalesce(system = store_name, true)
                 ORDER BY system NULLS LAST LIMIT 1), word);

-- `VARCHAR(20)` is text and `20`; `int4[]` is array and `integer`.
CREATE FUNCTION store.type_parts(type text, store_name text, OUT kind text, OUT detail text) LANGUAGE plpgsql STABLE AS $$
BEGIN
    type := regexp_replace(lower(btrim(type)), '^(?:_(.+)|(.+)\[\])$', 'array<\1\2>');
    kind := store.type_word(btrim(regexp_replace(regexp_replace(type, '[(<].*[)>]', ' '), '\s+', ' ', 'g')), store_name);
    SELECT regexp_replace(string_agg(store.type_word(token[1], store_name), ' ' ORDER BY place), ' 0$', '') INTO detail
    FROM regexp_matches(substring(type FROM '[(<](.*)[)>]'), '\w+', 'g') WITH ORDINALITY AS tokens (token, place);
END $$;

-- These databases have no type `string`. An engine that says so means any of the types that it reads as text.
CREATE FUNCTION store.is_read_as_string(kind text, other_type text, store_name text) RETURNS boolean IMMUTABLE
RETURN lower(other_type) = 'string' AND kind IN ('char', 'uuid', 'json', 'jsonb', 'xml', 'citext', 'enum', 'inet')
   AND store_name IN ('postgres', 'postgresql', 'redshift', 'mysql', 'oracle', 'mssql', 'sqlserver');

-- Engines leave out lengths and the types of elements, so those count only where both sides give them.
CREATE FUNCTION store.is_retyped(old text, new text, store_name text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT (a.kind <> b.kind OR a.detail <> b.detail) IS TRUE
                   AND (store.is_read_as_string(a.kind, new, store_name) OR store.is_read_as_string(b.kind, old, store_name)) IS NOT TRUE
            FROM store.type_parts(nullif(old, ''), store_name) a, store.type_parts(nullif(new, ''), store_name) b);
END $$;
