-- From a name as sent to its normal form: first a site's rules, then the built-in spellings.
-- All text is compared under collation "C", so no locale changes the result, and only ASCII letters have a case.

-- To add a store, add a row here and in docs/reference/names.md. Then raise `CATALOG_VERSION`.
--   other_port: what OpenLineage's Java client writes for a missing port, where that is not `port`.
--   names:     `file` and `object` are paths, whose normal form has no leading slash in an object store;
--              `folded` ignores letter case; `exact` is left alone.
--   quoted:    the letter case in which a quoted identifier is the same as an unquoted one. Columns follow the twin
--              of this in `ingester/model/merge/quoting.py`.
--   authority: `host` may have a user before it; in `container` what stands before the @ is a name;
--              `optional` is a host that may be missing; `opaque` is no host at all.
CREATE VIEW store.systems (scheme, synonyms, port, other_port, names, quoted, authority) AS VALUES
    ('file',             '{}'::text[],   NULL,  NULL, 'file',   'any',   'optional'),
    ('dbfs',             '{}',           NULL,  NULL, 'file',   'any',   'optional'),
    ('hdfs',             '{}',           8020,  NULL, 'file',   'any',   'host'),
    ('viewfs',           '{}',           NULL,  NULL, 'file',   'any',   'host'),
    ('ftp',              '{}',           21,    NULL, 'file',   'any',   'host'),
    ('sftp',             '{}',           22,    NULL, 'file',   'any',   'host'),
    ('abfss',            '{abfs}',       NULL,  NULL, 'file',   'any',   'container'),
    ('wasbs',            '{wasb}',       NULL,  NULL, 'object', 'any',   'container'),
    ('oci',              '{}',           NULL,  NULL, 'object', 'any',   'opaque'),
    ('s3',               '{s3a,s3n}',    NULL,  NULL, 'object', 'any',   'host'),
    ('gs',               '{gcs}',        NULL,  NULL, 'object', 'any',   'host'),
    ('oss',              '{}',           NULL,  NULL, 'object', 'any',   'host'),
    ('postgres',         '{postgresql}', 5432,  NULL, 'folded', 'lower', 'host'),
    ('redshift',         '{}',           5439,  NULL, 'folded', 'lower', 'host'),
    ('snowflake',        '{}',           NULL,  NULL, 'folded', 'upper', 'host'),
    ('oracle',           '{}',           1521,  NULL, 'folded', 'upper', 'host'),
    ('mssql',            '{sqlserver}',  1433,  NULL, 'folded', 'any',   'host'),
    ('db2',              '{}',           50000, 6789, 'folded', 'upper', 'host'),
    ('teradata',         '{}',           1025,  NULL, 'folded', 'any',   'host'),
    ('vertica',          '{}',           5433,  NULL, 'folded', 'any',   'host'),
    ('crate',            '{}',           5432,  NULL, 'folded', 'lower', 'host'),
    ('cassandra',        '{}',           9042,  NULL, 'folded', 'lower', 'host'),
    ('hive',             '{}',           9083,  NULL, 'folded', 'any',   'host'),
    ('trino',            '{}',           8080,  443,  'folded', 'any',   'host'),
    ('presto',           '{}',           8080,  NULL, 'folded', 'any',   'host'),
    ('awsathena',        '{}',           NULL,  NULL, 'folded', 'any',   'host'),
    ('arn:aws:glue',     '{}',           NULL,  NULL, 'folded', 'any',   'opaque'),
    ('unitycatalog',     '{}',           NULL,  NULL, 'folded', 'any',   'host'),
    ('unity-catalog',    '{}',           NULL,  NULL, 'folded', 'any',   'optional'),
    ('databricks',       '{}',           NULL,  NULL, 'folded', 'any',   'host'),
    ('duckdb',           '{}',           NULL,  NULL, 'folded', 'any',   'opaque'),
    ('sqlite',           '{}',           NULL,  NULL, 'folded', 'any',   'opaque'),
    ('mysql',            '{}',           3306,  NULL, 'exact',  'any',   'host'),
    ('mariadb',          '{}',           3306,  NULL, 'exact',  'any',   'host'),
    ('oceanbase',        '{}',           2881,  NULL, 'exact',  'any',   'host'),
    ('fabric-warehouse', '{}',           1433,  NULL, 'exact',  'any',   'host'),
    ('clickhouse',       '{}',           8123,  NULL, 'exact',  'any',   'host'),
    ('mongodb',          '{}',           27017, NULL, 'exact',  'any',   'host'),
    ('milvus',           '{}',           19530, NULL, 'exact',  'any',   'host'),
    ('kafka',            '{}',           9092,  NULL, 'exact',  'any',   'host'),
    ('http',             '{}',           80,    NULL, 'exact',  'any',   'host'),
    ('https',            '{}',           443,   NULL, 'exact',  'any',   'host'),
    ('bigquery',         '{}',           NULL,  NULL, 'exact',  'any',   'optional'),
    ('pubsub',           '{}',           NULL,  NULL, 'exact',  'any',   'optional'),
    ('inmemory',         '{}',           NULL,  NULL, 'exact',  'any',   'opaque');

-- A longer namespace or name is taken as sent. That bounds the work of every pattern.
CREATE FUNCTION store.is_spelled(part text) RETURNS boolean IMMUTABLE PARALLEL SAFE RETURN octet_length(part) <= 2048;

-- No row for an unknown store. A bare word is a scheme only where the store needs no host.
CREATE FUNCTION store.system_of(namespace text) RETURNS SETOF store.systems IMMUTABLE
BEGIN ATOMIC
    SELECT s.*
    FROM (SELECT CASE WHEN starts_with(namespace, 'arn:aws:glue:') THEN 'arn:aws:glue'
                      ELSE lower(split_part(namespace, ':', 1) COLLATE "C") END OFFSET 0) AS sent (scheme),
         store.systems s
    WHERE (sent.scheme = s.scheme OR sent.scheme = ANY (s.synonyms))
      AND (s.authority = 'optional' OR strpos(namespace, ':') > 0);
END;

-- Takes one host in lower case, with its port if it has one.
CREATE FUNCTION store.normal_host(sent text, system store.systems) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    host text COLLATE "C" := regexp_replace(sent COLLATE "C", '^(?:127\.0\.0\.1|\[::1\])(?=:[0-9]+$|$)', 'localhost');
BEGIN
    IF system.scheme = 'snowflake' THEN
        host := regexp_replace(host, '(?<=.)(?:\.snowflakecomputing\.com)?(?::443)?$', '');
    ELSIF system.other_port IS NOT NULL THEN
        host := regexp_replace(host, '(?<=.):' || system.other_port || '$', '');
    END IF;
    RETURN CASE WHEN host ~ '^(?:[a-z0-9_.-]+|\[[0-9a-f:.]+\])$' THEN concat_ws(':', host, system.port) ELSE host END;
END $$;

CREATE FUNCTION store.normal_namespace(sent text, OUT namespace text, OUT names text, OUT quoted text)
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    system store.systems;
    parts text[] COLLATE "C";  -- scheme, user with its @, host and port, the rest
    account text COLLATE "C";
    host text COLLATE "C";
    rest text;
BEGIN
    namespace := sent;
    names := 'exact';
    quoted := 'any';
    IF NOT store.is_spelled(sent) THEN
        RETURN;
    END IF;
    SELECT * INTO system FROM store.system_of(sent);
    names := coalesce(system.names, names);
    quoted := coalesce(system.quoted, quoted);
    IF system.scheme = 'kafka' THEN  -- a client takes a listener's protocol before each server, and ignores it
        sent := regexp_replace(sent COLLATE "C", '(?<=://|[,; ])(?:SASL_)?(?:PLAINTEXT|SSL)://', '', 'gi');
    END IF;
    parts := regexp_match(sent || CASE WHEN system.authority = 'optional' AND strpos(sent, ':') = 0 THEN ':' ELSE '' END
                          COLLATE "C", '^([A-Za-z][A-Za-z0-9+.-]*):(?://([^/?]*@)?([^/?]*))?([/?].*)?$');
    IF parts IS NULL OR (system.scheme IS NULL AND parts[3] IS NULL) THEN
        RETURN;  -- no URL
    END IF;
    account := coalesce(parts[2], '');
    host := coalesce(parts[3], '');
    rest := rtrim(coalesce(parts[4], ''), '/');

    IF system.authority IS DISTINCT FROM 'opaque' THEN
        account := CASE WHEN system.authority = 'container' THEN lower(account)
                        -- In an unknown store, only a password shows that it is a user.
                        WHEN system.scheme IS NULL AND strpos(account, ':') = 0 THEN account ELSE '' END;
        IF host ~ '^[][A-Za-z0-9_.:-]+(?: *[,;] *[][A-Za-z0-9_.:-]+)*$' THEN
            SELECT string_agg(DISTINCT one, ',' ORDER BY one) INTO host
            FROM regexp_split_to_table(lower(host), ' *[,;] *') AS listed, store.normal_host(listed, system) AS normal,
                 LATERAL (SELECT normal COLLATE "C") AS sorted (one);
        END IF;
    END IF;
    IF names IN ('file', 'object') THEN
        rest := regexp_replace(rest, '//+', '/', 'g');
    END IF;
    namespace := coalesce(system.scheme, lower(parts[1])) || CASE
        WHEN account || host <> '' OR system.authority IS DISTINCT FROM 'optional' OR starts_with(rest, '//')
            THEN '://' || account || host || rest
        WHEN rest <> '' THEN ':' || rest
        ELSE '' END;
END $$;

-- The folder above a path's trailing `key=value` folders, and globs that take all of a folder. The first folder
-- always stays, so that a whole bucket never becomes one dataset, and `key=value.csv` is a file.
CREATE FUNCTION store.above_partitions(path text) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN path COLLATE "C" !~ '[=*?[]'
      OR path COLLATE "C" ~* '=[^/*?]*\.(?:csv|tsv|txt|jsonl?|xml|xlsx?|parquet|orc|avro|gz|zip|zst|bz2)$' THEN path
    ELSE regexp_replace(path COLLATE "C", '(?x) (?: / (?:
        [^/=?&]+ = [^/=]+                                     # day=2026-03-01
      | (?: part [-_0-9]* )? (?: [*?] | \[ [^/]-[^/] \] )+     # *, part-?, [0-9]
        (?: \. (?: snappy | gz | zstd | lz4 | c000 | csv | tsv | jsonl? ) )*
        (?: \. [A-Za-z0-9*{},]+ )?                             # and any extension
    ))+ $', '') END;

-- A table's name without the quotes, backticks and brackets that make no difference, and in lower case if the store
-- `folds`. A part that needs its quotes keeps its case.
CREATE FUNCTION store.unquoted(name text, quoted text, folds boolean) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    barred CONSTANT text := CASE WHEN NOT folds THEN '' WHEN quoted = 'lower' THEN 'A-Z' WHEN quoted = 'upper' THEN 'a-z' ELSE '' END;
    bare text COLLATE "C" := name;
BEGIN
    bare := regexp_replace(bare, '(?<![^./])"([^]["`./' || barred || ']+)"(?![^./])', '\1', 'g');
    bare := regexp_replace(bare, '(?<![^./])`([^]["`./]+)`(?![^./])', '\1', 'g');
    IF NOT folds THEN
        RETURN bare;
    END IF;
    bare := regexp_replace(bare, '(?<![^./])\[([^]["`./]+)\](?![^./])', '\1', 'g');
    RETURN (SELECT string_agg(CASE WHEN n % 2 = 1 OR quoted = 'any' THEN lower(piece COLLATE "C") ELSE piece END, '"' ORDER BY n)
            FROM string_to_table(bare, '"') WITH ORDINALITY AS pieces (piece, n));
END $$;

CREATE TYPE store.sent_name AS (id uuid, namespace text, name text);

CREATE FUNCTION store.rules_in_force() RETURNS store.name_rules[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT r FROM store.name_rules r ORDER BY kind, position);
END $$;

-- The names that a rule matches, and what the first such rule makes of them. Rules are the outer loop, since
-- Postgres keeps only 32 compiled patterns.
CREATE FUNCTION store.ruled(rules store.name_rules[], of_kind text, names store.sent_name[])
RETURNS TABLE (id uuid, namespace text, name text, rule integer, temporary boolean, case_sensitive boolean,
               ignore_symlinks boolean) IMMUTABLE
BEGIN ATOMIC
    SELECT DISTINCT ON (n.id) n.*, r.position, r.temporary, r.case_sensitive, r.ignore_symlinks
    FROM unnest(rules) r
    CROSS JOIN LATERAL (
        SELECT sent.id,
               coalesce(nullif(regexp_replace(sent.namespace COLLATE "C", r.namespace_regex, r.to_namespace), ''),
                        sent.namespace) COLLATE "default",
               coalesce(nullif(regexp_replace(sent.name COLLATE "C", r.name_regex, r.to_name), ''),
                        sent.name) COLLATE "default"
        FROM unnest(names) sent
        WHERE CASE WHEN store.is_spelled(sent.namespace) AND store.is_spelled(sent.name)
                   THEN sent.name COLLATE "C" ~ r.name_regex AND sent.namespace COLLATE "C" ~ r.namespace_regex END
        OFFSET 0) n
    WHERE r.kind = of_kind
    ORDER BY n.id, r.position;
END;

-- Two arrays are joined by FULL JOIN here: it is never a nested loop, whatever Postgres guesses their sizes to be.
-- It needs the hash join that a pass has turned off.
CREATE FUNCTION store.spell(rules store.name_rules[], names store.sent_name[]) RETURNS store.spellings[]
LANGUAGE plpgsql IMMUTABLE SET enable_hashjoin = on SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(
        WITH renamed AS MATERIALIZED (
            SELECT sent.id, coalesce(r.namespace, sent.namespace) AS namespace, coalesce(r.name, sent.name) AS name,
                   r.rule, r.temporary, r.case_sensitive, r.ignore_symlinks
            FROM unnest(names) sent FULL JOIN store.ruled(rules, 'dataset', names) r ON r.id = sent.id
        ), placed AS MATERIALIZED (
            SELECT (each).*, normal.namespace AS normal_namespace, normal.quoted,
                   CASE WHEN store.is_spelled((each).name) THEN normal.names END AS kind
            FROM (SELECT namespace, array_agg(renamed) AS members FROM renamed GROUP BY namespace) AS one
            CROSS JOIN LATERAL store.normal_namespace(one.namespace) AS normal
            CROSS JOIN LATERAL unnest(one.members) AS each (
                id uuid, namespace text, name text, rule integer, temporary boolean, case_sensitive boolean, ignore_symlinks boolean)
        ), cased AS (
            -- A database that tells "Orders" from orders does so under every spelling of its address.
            SELECT * FROM store.ruled(rules, 'dataset', ARRAY(
                SELECT (id, normal_namespace, name)::store.sent_name FROM placed
                WHERE kind = 'folded' AND EXISTS (SELECT FROM unnest(rules) r WHERE r.case_sensitive)))
        )
        SELECT (p.id, store.name_id(p.normal_namespace, exact.name), store.name_id(p.normal_namespace, base.name),
                store.name_id(p.namespace, p.name), p.rule, base.rooted,
                p.temporary IS TRUE OR starts_with(p.normal_namespace, 'inmemory://'), how.case_sensitive,
                p.namespace, p.name, p.normal_namespace,
                CASE WHEN base.rooted OR (how.has_paths AND base.name = '') THEN '/' ELSE '' END || base.name,
                -- With a folder in its namespace and none in its name, it is a table of the warehouse in that folder.
                how.has_paths AND (strpos(exact.name, '/') > 0 OR strpos(replace(p.normal_namespace, '://', ''), '/') = 0),
                p.ignore_symlinks IS TRUE, false, NULL)::store.spellings
        FROM placed p FULL JOIN cased ON cased.id = p.id
        CROSS JOIN LATERAL (
            SELECT (p.case_sensitive OR cased.case_sensitive) IS TRUE AS case_sensitive,
                   p.kind IN ('file', 'object') IS TRUE AS has_paths,
                   p.kind = 'folded' AND (p.case_sensitive OR cased.case_sensitive) IS NOT TRUE AS folds) AS how
        CROSS JOIN LATERAL (
            SELECT CASE WHEN p.kind IS NULL THEN p.name
                        WHEN how.has_paths THEN btrim(regexp_replace(p.name, '//+', '/', 'g'), '/')
                        WHEN p.name COLLATE "C" ~ '["`[]' THEN store.unquoted(
                            -- BigQuery's backticks may hold several parts.
                            CASE WHEN p.normal_namespace = 'bigquery' THEN replace(p.name, '`', '') ELSE p.name END, p.quoted, how.folds)
                        WHEN how.folds THEN lower(p.name COLLATE "C") COLLATE "default"
                        ELSE p.name END AS name OFFSET 0) AS exact
        CROSS JOIN LATERAL (
            SELECT CASE WHEN how.has_paths THEN store.above_partitions(exact.name)
                        WHEN p.kind = 'exact' AND p.normal_namespace = 'bigquery'
                            THEN regexp_replace(exact.name, '(?<=[^.])\$(?:-?[0-9]+|__NULL__|__UNPARTITIONED__)$', '')
                        ELSE exact.name END AS name,
                   (p.kind = 'file' AND starts_with(p.name, '/')) IS TRUE AS rooted OFFSET 0) AS base);
END $$;
