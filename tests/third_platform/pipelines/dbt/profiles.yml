fares:
  target: prod
  outputs:
    prod: {type: duckdb, path: /data/fares.duckdb}
