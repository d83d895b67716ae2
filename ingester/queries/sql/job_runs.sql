SELECT run_id FROM (SELECT * FROM lineage.list_runs(ARRAY[$1::text], ARRAY[$2::text], $3) WHERE NOT $4
                    UNION ALL
                    SELECT * FROM lineage.list_failed_runs($1, $2, $3) WHERE $4) AS listed
ORDER BY first_seen DESC, run_id DESC
