-- Reads every event, but holds no lock. The winners of a run are among its events' facets.
INSERT INTO store.unused_facets
SELECT $1, f.id FROM store.facets f
WHERE NOT EXISTS (
    SELECT FROM (
        SELECT unnest(facet_ids) FROM store.events
        UNION ALL
        SELECT store.facet_id(value) FROM store.jobs, jsonb_each_text(facets)
        UNION ALL
        SELECT store.facet_id(value) FROM store.datasets, jsonb_each_text(facets)
    ) AS used (id)
    WHERE used.id = f.id)
