SELECT (SELECT count(*) FROM lineage.runs) AS runs,
       (SELECT count(*) FROM lineage.jobs) AS jobs,
       (SELECT count(*) FROM lineage.datasets) AS datasets
