# For each alert: series, one sample a minute, under which it `fires`, and near misses under which it does not.
# Each is judged `at` minutes in, for each of the alert's components. Series take pod="a" unless they say.
# Zeros are written 0+0x9, since 0x9 would be one hexadecimal number.

IngesterDown:
  - { at: 10, fires: true, series: { "up{}": 1 1 0+0x9 } }
  - { at: 10, fires: true, series: { 'up{job="another"}': 1x10 } }
  - { at: 10, fires: false, series: { "up{}": 0+0x10, 'up{pod="b"}': 1x10 } }
  - { at: 10, fires: false, series: { "up{}": 1x7 0+0x3 } }

IngesterRestarting:
  - { at: 20, fires: true, series: { "process_start_time_seconds{}": 1x4 2x4 3x4 4x6 } }
  - { at: 20, fires: false, series: { "process_start_time_seconds{}": 1x9 2x11 } }

IngesterDependencyDown:
  - at: 10
    fires: true
    series:
      'ingester_dependency_up{dependency="kafka"}': 1 0+0x10
      'ingester_dependency_up{dependency="kafka",pod="b"}': 1x11
  - { at: 10, fires: false, series: { 'ingester_dependency_up{dependency="kafka"}': 1x7 0+0x3 } }

IngesterStalled:
  - at: 20
    fires: true
    series:
      'ingester_lag_messages{group="g",partition="0"}': 5x20
      'ingester_batch_messages_sum{group="g"}': 7x20
      'ingester_batch_messages_sum{group="g",pod="b"}': 0+9x20
  - at: 20 # one of its processes
    fires: true
    series:
      'ingester_lag_messages{group="g"}': 5x20
      'ingester_batch_messages_sum{group="g"}': 0+9x20
      'ingester_stalled_seconds{group="g"}': 0+60x20
  - { at: 20, fires: false, series: { 'ingester_stalled_seconds{group="g"}': 0+60x9 0+60x10 } }
  - at: 20 # idle
    fires: false
    series: { 'ingester_lag_messages{group="g"}': 0+0x20, 'ingester_batch_messages_sum{group="g"}': 7x20 }
  - at: 20 # working
    fires: false
    series: { 'ingester_lag_messages{group="g"}': 5x20, 'ingester_batch_messages_sum{group="g"}': 0+1x20 }

IngesterFallingBehind:
  - at: 20
    fires: true
    series:
      'ingester_lag_messages{group="g",partition="0"}': 150000x20
      'ingester_lag_messages{group="g",partition="1"}': 150000x20
  - at: 20 # one partition, reported twice
    fires: false
    series:
      'ingester_lag_messages{group="g",partition="0"}': 150000x20
      'ingester_lag_messages{group="g",partition="0",pod="b"}': 150000x20
  - { at: 20, fires: false, series: { 'ingester_lag_messages{group="g"}': 0+0x10 900000x10 } }

IngesterSlow:
  - at: 25
    fires: true
    series:
      'ingester_commit_latency_seconds_bucket{group="g",le="300.0"}': 0+80x25
      'ingester_commit_latency_seconds_bucket{group="g",le="3600.0"}': 0+80x25
      'ingester_commit_latency_seconds_bucket{group="g",le="+Inf"}': 0+100x25
  - at: 25
    fires: false
    series:
      'ingester_commit_latency_seconds_bucket{group="g",le="300.0"}': 0+99x25
      'ingester_commit_latency_seconds_bucket{group="g",le="3600.0"}': 0+100x25
      'ingester_commit_latency_seconds_bucket{group="g",le="+Inf"}': 0+100x25

IngesterEventsExpired:
  - at: 80
    fires: true
    series: { "ingester_expired_offsets_total{}": 0+0x70 9x10, "process_start_time_seconds{}": 0+0x80 }
  - at: 10 # before the first scrape
    fires: true
    series: { "ingester_expired_offsets_total{}": 9x10, "process_start_time_seconds{}": 0+0x10 }
  - at: 80 # long ago
    fires: false
    series: { "ingester_expired_offsets_total{}": 9x80, "process_start_time_seconds{}": 0+0x80 }
  - at: 10
    fires: false
    series: { "ingester_expired_offsets_total{}": 0+0x10, "process_start_time_seconds{}": 0+0x10 }

IngesterGapOpen:
  - { at: 200, fires: true, series: { 'ingester_open_gaps{group="g"}': 0 1x200 } }
  - { at: 10, fires: false, series: { 'ingester_open_gaps{group="g"}': 1x7 0+0x3 } }

IngesterCatalogBehind:
  - { at: 30, fires: true, series: { "ingester_catalog_lag_seconds{}": 0+60x30 } }
  - { at: 30, fires: true, series: { "ingester_catalog_lag_seconds{}": 0+0x30, "ingester_projection_errors{}": 1x30 } }
  - { at: 30, fires: false, series: { "ingester_catalog_lag_seconds{}": 2x30, "ingester_projection_errors{}": 0+0x30 } }

IngesterNotificationsLate:
  - at: 20 # only the sender has any waiting
    fires: true
    series:
      'ingester_notifications_waiting{target="slack"}': 2x20
      'ingester_notifications_waiting{target="slack",pod="b"}': 0+0x20
  - { at: 30, fires: true, series: { "ingester_notifications_held_seconds{}": 0+60x30 } }
  - { at: 20, fires: false, series: { 'ingester_notifications_waiting{target="slack"}': 2x9 0 2x9 } }

IngesterIncidentStreamBehind:
  - { at: 30, fires: true, series: { "ingester_incident_stream_lag_seconds{}": 0+60x30 } }
  - { at: 30, fires: false, series: { "ingester_incident_stream_lag_seconds{}": 1x30 } }

IngesterDatabaseWentBack:
  - { at: 10, fires: true, series: { 'ingester_rereads_total{reason="database_went_back"}': 0+0x5 2x5 } }
  - at: 10 # before the first scrape
    fires: true
    series:
      'ingester_rereads_total{reason="database_went_back"}': 2x10
      "process_start_time_seconds{}": 0+0x10
  - { at: 10, fires: false, series: { 'ingester_rereads_total{reason="truncated"}': 0+0x5 2x5 } }
  - { at: 90, fires: false, series: { 'ingester_rereads_total{reason="database_went_back"}': 0 2x90 } }

IngesterPruneFailing:
  - { at: 400, fires: true, series: { 'kube_cronjob_status_last_schedule_time{cronjob="lineage-ingester-prune"}': 5x400 } }
  - at: 400
    fires: true
    series:
      'kube_cronjob_status_last_schedule_time{cronjob="lineage-ingester-prune"}': 5x400
      'kube_cronjob_status_last_successful_time{cronjob="lineage-ingester-prune"}': 4x400
  - at: 400 # it took five hours
    fires: false
    series:
      'kube_cronjob_status_last_schedule_time{cronjob="lineage-ingester-prune"}': 5x400
      'kube_cronjob_status_last_successful_time{cronjob="lineage-ingester-prune"}': 4x300 6x100

IngesterDeadLetters:
  - at: 20
    fires: true
    series:
      'ingester_events_total{outcome="dead_letter"}': 0+2x20
      'ingester_events_total{outcome="stored"}': 0+98x20
  - at: 20
    fires: false
    series:
      'ingester_events_total{outcome="dead_letter"}': 0+1x20
      'ingester_events_total{outcome="stored"}': 0+199x20
  - { at: 20, fires: false, series: { 'ingester_events_total{outcome="dead_letter"}': 5x20 } }

IngesterInternalError:
  - { at: 10, fires: true, series: { 'ingester_dead_letters_total{reason="internal_error"}': _x5 1x5 } }
  - { at: 90, fires: true, series: { 'ingester_dead_letters_total{reason="internal_error"}': 1x80 2x10 } }
  - { at: 90, fires: false, series: { 'ingester_dead_letters_total{reason="internal_error"}': 1x90 } }
  - { at: 10, fires: false, series: { 'ingester_dead_letters_total{reason="not_json"}': 0+1x10 } }

IngesterRebalancing:
  - { at: 40, fires: true, series: { 'ingester_rebalances_total{change="revoked"}': 0+1x40 } }
  - { at: 40, fires: false, series: { 'ingester_rebalances_total{change="revoked"}': 0+0x30 1+2x9 } }

IngesterGatewayFailing:
  - at: 10
    fires: true
    series:
      'ingester_gateway_requests_total{code="503"}': 0+10x10
      'ingester_gateway_requests_total{code="200"}': 0+90x10
  - at: 10
    fires: false
    series:
      'ingester_gateway_requests_total{code="503"}': 0+1x10
      'ingester_gateway_requests_total{code="400"}': 0+99x10

IngesterGatewayRefusing:
  - at: 20
    fires: true
    series:
      'ingester_gateway_requests_total{code="401"}': 0+5x20
      'ingester_gateway_requests_total{code="200"}': 0+95x20
  - at: 20 # inside batches, which are answered with 200
    fires: true
    series:
      'ingester_gateway_requests_total{code="200"}': 0+1x20
      'ingester_gateway_events_total{outcome="forbidden"}': 0+5x20
      'ingester_gateway_events_total{outcome="published"}': 0+95x20
  - at: 20
    fires: false
    series:
      'ingester_gateway_requests_total{code="401"}': 0+1x20
      'ingester_gateway_requests_total{code="503"}': 0+199x20

IngesterGatewayTokensStale:
  - { at: 10, fires: true, series: { "ingester_gateway_tokens_stale{}": 0 1x10 } }
  - { at: 10, fires: false, series: { "ingester_gateway_tokens_stale{}": 0+0x8 1x2 } }

IngesterServeTokensStale:
  - { at: 10, fires: true, series: { "ingester_serve_tokens_stale{}": 0 1x10 } }
  - { at: 10, fires: false, series: { "ingester_serve_tokens_stale{}": 0+0x8 1x2 } }

IngesterTargetMisconfigured:
  - { at: 5, fires: true, series: { 'ingester_forward_held{target="marquez"}': 0 1x5 } }
  - { at: 5, fires: false, series: { 'ingester_forward_held{target="marquez"}': 1x2 0+0x3 } }
