sources:
  - name: lake
    tables:
      - name: trips
        meta: {external_location: "read_parquet('/lake/trips/*/*.parquet', hive_partitioning = true)"}
models:
  - name: stg_trips
    columns:
      - name: trip
        data_tests: [not_null]
      - name: fare
        data_tests: [{accepted_values: {arguments: {values: [3]}, config: {severity: warn}}}]
exposures:
  - {name: zones_board, type: dashboard, owner: {name: ops}, depends_on: ["ref('busy')"]}
