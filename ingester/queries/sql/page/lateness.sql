SELECT place, expected_by FROM lineage.lateness($1, $2)
