-- The 99th percentile over the runs of all batches, and of each half of them.
SELECT percentile_disc(0.99) WITHIN GROUP (ORDER BY seconds),
       percentile_disc(0.99) WITHIN GROUP (ORDER BY seconds) FILTER (WHERE half = 1),
       percentile_disc(0.99) WITHIN GROUP (ORDER BY seconds) FILTER (WHERE half = 2)
FROM (SELECT seconds, ntile(2) OVER (ORDER BY id) AS half FROM public.catalog_delays, generate_series(0, runs)) AS each
