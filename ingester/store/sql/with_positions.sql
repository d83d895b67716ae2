-- Runs a write, then stores its batch's positions: one statement, so one transaction and one round trip.
WITH work AS MATERIALIZED ({write}),
     moved AS MATERIALIZED (
         SELECT store.write_positions(of_group => ${0}, spans => ${1}::text::jsonb, previous_write => ${2},
                                         this_write => ${3}) AS behind
         FROM (SELECT count(*) FROM work) AS done WHERE done.count >= 0)
SELECT found.*, moved.behind FROM moved LEFT JOIN (SELECT *, true AS is_row FROM work) AS found ON true
