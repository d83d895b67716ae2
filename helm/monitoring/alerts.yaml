# Each alert becomes a rule for each of its components that is installed, with $pods picking that
# component's series. $lagMessages, $latencySeconds and $deadLetterShare come from monitoring.alerts.
# The prune job is not scraped: $cronjob picks its series among those of kube-state-metrics.

IngesterDown:
  components: [worker, gateway, forwarder]
  severity: critical
  expr: absent(up{$pods} == 1)
  for: 5m
  summary: No $component answers Prometheus.

IngesterRestarting:
  components: [worker, gateway, forwarder]
  severity: warning
  expr: max by (pod) (changes(process_start_time_seconds{$pods}[30m])) >= 3
  summary: "{{ $labels.pod }} keeps restarting."

IngesterDependencyDown:
  components: [worker, gateway, forwarder]
  severity: critical
  expr: min by (dependency) (ingester_dependency_up{$pods}) == 0
  for: 5m
  summary: A $component cannot use {{ $labels.dependency }}.

# A pod's rate is the sum of its processes', so only the gauge shows that one of several is stuck.
IngesterStalled:
  components: [worker, forwarder]
  severity: critical
  expr: >-
    sum by (group, pod) (ingester_lag_messages{$pods}) > 0
    and sum by (group, pod) (rate(ingester_batch_messages_sum{$pods}[5m])) == 0
    or max by (group, pod) (ingester_stalled_seconds{$pods}) > 300
  for: 10m
  summary: "{{ $labels.pod }} has messages waiting for group {{ $labels.group }}, and finishes none."

# During a rebalance, two workers may report one partition.
IngesterFallingBehind:
  components: [worker, forwarder]
  severity: warning
  expr: sum by (group) (max by (group, topic, partition) (ingester_lag_messages{$pods})) > $lagMessages
  for: 15m
  summary: Group {{ $labels.group }} is {{ $value | humanize }} messages behind.

IngesterSlow:
  components: [worker, forwarder]
  severity: warning
  expr: >-
    histogram_quantile(0.95, sum by (group, le) (rate(ingester_commit_latency_seconds_bucket{$pods}[5m])))
    > $latencySeconds
  for: 15m
  summary: Events wait too long for group {{ $labels.group }}.

# A worker usually finds the gap as it starts, before its first scrape, and then increase() sees nothing.
IngesterEventsExpired:
  components: [worker, forwarder]
  severity: critical
  expr: >-
    sum(
      increase(ingester_expired_offsets_total{$pods}[1h]) > 0
      or (ingester_expired_offsets_total{$pods} > 0 and time() - process_start_time_seconds{$pods} < 3600)
    )
  summary: Kafka deleted events before a $component read them.

IngesterGapOpen:
  components: [worker, forwarder]
  severity: critical
  expr: max by (group) (ingester_open_gaps{$pods}) > 0
  summary: Group {{ $labels.group }} has missed events, and nobody has acknowledged it.

IngesterCatalogBehind:
  components: [worker]
  severity: warning
  expr: max(ingester_catalog_lag_seconds{$pods}) > 300 or max(ingester_projection_errors{$pods}) > 0
  for: 15m
  summary: Lineage, fields and failures are out of date.

IngesterNotificationsLate:
  components: [worker]
  severity: critical
  expr: >-
    max by (target) (ingester_notifications_waiting{$pods}) > 0
    or max(ingester_notifications_held_seconds{$pods}) > 300
  for: 15m
  summary: Incidents are open, and their owners have not been told.

IngesterIncidentStreamBehind:
  components: [worker]
  severity: warning
  expr: max(ingester_incident_stream_lag_seconds{$pods}) > 300
  for: 15m
  summary: Incidents do not reach their topic.

IngesterDatabaseWentBack:
  components: [worker]
  severity: warning
  expr: >-
    sum(
      increase(ingester_rereads_total{$pods, reason="database_went_back"}[1h]) > 0
      or (
        ingester_rereads_total{$pods, reason="database_went_back"} > 0
        and ignoring (reason) time() - process_start_time_seconds{$pods} < 3600
      )
    )
  summary: Postgres lost commits, and the workers are reading those events again.

IngesterPruneFailing:
  components: [prune]
  severity: warning
  expr: >-
    max(kube_cronjob_status_last_schedule_time{$cronjob})
    > (max(kube_cronjob_status_last_successful_time{$cronjob}) or vector(0))
  for: $pruneSeconds
  summary: The last prune failed, or did not end by its deadline.

IngesterDeadLetters:
  components: [worker, forwarder]
  severity: warning
  expr: >-
    sum(rate(ingester_events_total{$pods, outcome="dead_letter"}[15m]))
    / sum(rate(ingester_events_total{$pods}[15m])) > $deadLetterShare
  for: 15m
  summary: "{{ $value | humanizePercentage }} of the $components' events become dead letters."

# The series is born at 1, which increase() does not see.
IngesterInternalError:
  components: [worker, forwarder]
  severity: warning
  expr: >-
    sum(
      increase(ingester_dead_letters_total{$pods, reason="internal_error"}[1h]) > 0
      or (
        ingester_dead_letters_total{$pods, reason="internal_error"}
        unless last_over_time(ingester_dead_letters_total{$pods, reason="internal_error"}[1h] offset 1h)
      )
    )
  summary: A bug in the $component made an event a dead letter.

IngesterRebalancing:
  components: [worker, forwarder]
  severity: warning
  expr: max(increase(ingester_rebalances_total{$pods, change="revoked"}[15m])) > 10
  for: 15m
  summary: The $components keep losing partitions to one another.

IngesterGatewayFailing:
  components: [gateway]
  severity: critical
  expr: >-
    sum(rate(ingester_gateway_requests_total{$pods, code=~"5.."}[5m]))
    / sum(rate(ingester_gateway_requests_total{$pods}[5m])) > 0.05
  for: 5m
  summary: The gateway fails {{ $value | humanizePercentage }} of requests.

IngesterGatewayRefusing:
  components: [gateway]
  severity: warning
  expr: >-
    sum(rate(ingester_gateway_requests_total{$pods, code=~"4.."}[15m]))
    / sum(rate(ingester_gateway_requests_total{$pods}[15m])) > $deadLetterShare
    or sum(rate(ingester_gateway_events_total{$pods, outcome=~"invalid|forbidden|too_large"}[15m]))
    / sum(rate(ingester_gateway_events_total{$pods}[15m])) > $deadLetterShare
  for: 15m
  summary: The gateway refuses {{ $value | humanizePercentage }} of what it is sent.

IngesterGatewayTokensStale:
  components: [gateway]
  severity: warning
  expr: max(ingester_gateway_tokens_stale{$pods}) == 1
  for: 5m
  summary: The gateway cannot read its tokens, so the old ones stay in force.

IngesterServeTokensStale:
  components: [serve]
  severity: warning
  expr: max(ingester_serve_tokens_stale{$pods}) == 1
  for: 5m
  summary: The read-only server cannot read its tokens, so the old ones stay in force.

IngesterTargetMisconfigured:
  components: [forwarder]
  severity: critical
  expr: max by (target) (ingester_forward_held{$pods}) == 1
  for: 2m
  summary: Target {{ $labels.target }} refuses the forwarder's credentials or URL.
