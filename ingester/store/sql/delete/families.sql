-- These runs and all below them, each before its parent, so that a delete that is run again finds the rest.
SELECT ARRAY(SELECT below.id FROM unnest($1::uuid[]) AS top, store.family(top) WITH ORDINALITY AS below (id, place)
             GROUP BY below.id ORDER BY max(place) DESC)
