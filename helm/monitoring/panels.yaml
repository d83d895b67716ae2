# The dashboard: a row for each component, three panels abreast. Queries are listed by their legends.
# $pods picks the component's series, and $window is Grafana's interval for rates.

worker:
  - &events
    title: Events a second
    unit: short
    queries:
      "{{outcome}}": sum by (outcome) (rate(ingester_events_total{$pods}[$window]))
  - &lag
    title: Lag in messages
    unit: short
    queries:
      "{{group}}": sum by (group) (max by (group, topic, partition) (ingester_lag_messages{$pods}))
  - &latency
    title: From Kafka to commit
    unit: s
    queries:
      "{{group}} median": histogram_quantile(0.5, sum by (group, le) (rate(ingester_commit_latency_seconds_bucket{$pods}[$window])))
      "{{group}} 99%": histogram_quantile(0.99, sum by (group, le) (rate(ingester_commit_latency_seconds_bucket{$pods}[$window])))
  - title: Lag by partition
    unit: short
    queries:
      "{{topic}} {{partition}}": max by (topic, partition) (ingester_lag_messages{$pods})
  - title: Time in each stage, for the average worker
    unit: percentunit
    queries:
      "{{stage}}": avg by (stage) (rate(ingester_stage_seconds_sum{$pods}[$window]))
  - title: How far the catalog trails the events
    unit: s
    queries:
      "lag": max(ingester_catalog_lag_seconds{$pods})
  - title: Open incidents
    unit: short
    queries:
      "{{kind}}": max by (kind) (ingester_open_incidents{$pods})
  - title: Time paused by backpressure
    unit: percentunit
    queries:
      "{{pod}}": rate(ingester_paused_seconds_total{$pods}[$window])
  - title: Dead letters a second
    unit: short
    queries:
      "{{reason}}": sum by (reason) (rate(ingester_dead_letters_total{$pods}[$window]))
  - title: Warnings a second
    unit: short
    queries:
      "{{code}}": sum by (code) (rate(ingester_warnings_total{$pods}[$window]))
  - title: Messages in a batch
    unit: short
    queries:
      mean: sum(rate(ingester_batch_messages_sum{$pods}[$window])) / sum(rate(ingester_batch_messages_count{$pods}[$window]))
  - &dependencies
    title: Dependencies that are up
    unit: short
    queries:
      "{{dependency}}": min by (dependency) (ingester_dependency_up{$pods})
  - title: Retries, rebalances and lost offsets
    unit: short
    queries:
      "retries of {{dependency}}": sum by (dependency) (increase(ingester_retries_total{$pods}[$window]))
      "partitions {{change}}": sum by (change) (increase(ingester_rebalances_total{$pods}[$window]))
      expired since start: sum(ingester_expired_offsets_total{$pods})
  - &pods
    title: Pods by version
    unit: short
    queries:
      "{{version}}": count by (version) (ingester_build_info{$pods})
  - &cpu
    title: Cores
    unit: short
    queries:
      "{{pod}}": rate(process_cpu_seconds_total{$pods}[$window])
  - &memory
    title: Memory
    unit: bytes
    queries:
      "{{pod}}": process_resident_memory_bytes{$pods}
  - title: Bytes in flight
    unit: bytes
    queries:
      "{{pod}}": ingester_in_flight_bytes{$pods}

gateway:
  - title: Requests a second
    unit: short
    queries:
      "{{code}}": sum by (code) (rate(ingester_gateway_requests_total{$pods}[$window]))
  - title: Events a second
    unit: short
    queries:
      "{{outcome}}": sum by (outcome) (rate(ingester_gateway_events_total{$pods}[$window]))
  - title: Time to answer
    unit: s
    queries:
      median: histogram_quantile(0.5, sum by (le) (rate(ingester_gateway_request_seconds_bucket{$pods}[$window])))
      99%: histogram_quantile(0.99, sum by (le) (rate(ingester_gateway_request_seconds_bucket{$pods}[$window])))
  - *pods
  - *cpu
  - *memory

serve:
  - title: Requests a second
    unit: short
    queries:
      "{{code}}": sum by (code) (rate(ingester_serve_requests_total{$pods}[$window]))
  - title: Time to answer, 95%
    unit: s
    queries:
      "{{route}}": histogram_quantile(0.95, sum by (le, route) (rate(ingester_serve_request_seconds_bucket{$pods}[$window])))
  - *dependencies
  - *pods
  - *cpu
  - *memory

forwarder:
  - *events
  - *lag
  - *latency
  - title: Requests a second
    unit: short
    queries:
      "{{target}} {{result}}": sum by (target, result) (rate(ingester_forward_requests_total{$pods}[$window]))
  - *dependencies
  - *memory
