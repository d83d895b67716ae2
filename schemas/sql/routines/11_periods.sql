-- Loose rows and those of periods, as one.

CREATE VIEW store.all_events AS SELECT * FROM store.period_events UNION ALL SELECT * FROM store.events;

-- A facet may be here several times. Look one up with `store.is_facet` and `LIMIT 1`.
CREATE VIEW store.all_facets AS
SELECT id, false AS is_loose, hour, name, normal, body FROM store.period_facets
UNION ALL
SELECT id, true, NULL, name, normal, body FROM store.facets;

-- Whether a row of that view is the facet that an event of that time had. The planner makes two index scans of it.
CREATE FUNCTION store.is_facet(id uuid, is_loose boolean, hour timestamptz, wanted uuid, event_time timestamptz)
RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN id = wanted AND (is_loose OR hour = store.start_of('1 hour', event_time));

-- The same for a value of the `facets` column of a run, input or output.
CREATE FUNCTION store.is_named(id uuid, is_loose boolean, hour timestamptz, latest text) RETURNS boolean STABLE PARALLEL SAFE
RETURN id = store.facet_id(latest) AND (is_loose OR hour = store.start_of('1 hour', store.won_at(latest)));

-- A view cannot call this: a function reads with its caller's rights, and a view with its owner's.
CREATE FUNCTION store.run_facet(latest text) RETURNS TABLE (normal jsonb, body jsonb) STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT normal, body FROM store.all_facets WHERE latest IS NOT NULL AND store.is_named(id, is_loose, hour, latest) LIMIT 1;
END;

-- Takes a run's `facets`. Spark sends no `errorMessage`.
CREATE FUNCTION store.error_of(facets jsonb) RETURNS text LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN coalesce((SELECT normal ->> 'message' FROM store.run_facet(facets ->> 'errorMessage')),
                    (SELECT normal ->> 'message' FROM store.run_facet(facets ->> 'spark.exception')));
END $$;
CALL store.expose('store.error_of');

-- The end of the last period that a prune is about to drop. All earlier ones are closing too.
CREATE FUNCTION store.closing_until() RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT max(ends) FROM store.periods WHERE is_closing), '-infinity');
END $$;
