image: { tag: "1.10", pullSecrets: [pull] }
prefix: lineage
group: writers
topics: [spark.events, airflow.events]
settings: { topic_partitions: 24, max_event_bytes: 16777216, create_topics: false }
kafka:
  tls: { enabled: true, ca: { secret: kafka-ca }, client: { secret: kafka-client } }
  sasl: { mechanism: SCRAM-SHA-512, secret: kafka-user }
  properties: { client.rack: a, session.timeout.ms: 1200000 }
database: { passwordKey: password, ca: { secret: postgres-ca } }
migration: { secret: owner }
worker:
  settings: { drain_timeout: 90.5, streams: [runs] }
notifications:
  pageUrl: https://lineage.example.com
  alertmanager: { urls: ["https://alerts-0:9093", "https://alerts-1:9093"], ca: { secret: alerts-ca } }
  apprise: { secret: chat }
autoscaling: { mode: keda, keda: { lagPerWorker: 1000000 } }
prune: { enabled: true }
gateway: { enabled: true, tokens: { secret: tokens }, service: { annotations: { team: data } } }
serve:
  enabled: true
  secret: replica
  tokens: { secret: readers }
  oidc:
    issuer: https://id.example.com
    audience: lineage
    groups: { /Finance: [dbt, "s3://a b*"] }
    groupsClaim: realm_access.roles
    header: X-Id-Token
forwarder:
  enabled: true
  targets:
    marquez: { url: "http://marquez:5000" }
    catalog:
      url: https://catalog/api/v1/lineage
      token: { secret: catalog, key: token }
      ca: { secret: catalog, key: ca.crt }
      concurrency: 4
monitoring:
  serviceMonitor: { enabled: true, labels: { release: prometheus } }
  alerts: { enabled: true, alertLabels: { team: data }, runbookUrl: "https://example.com/runbook" }
  dashboard: { enabled: true, annotations: { grafana_folder: Data } }
pod:
  labels: { team: data }
  annotations: { note: "no: yes" }
  env: [{ name: TZ, value: UTC }]
  volumes: [{ name: scratch, emptyDir: {} }]
  volumeMounts: [{ name: scratch, mountPath: /scratch }]
  nodeSelector: { kubernetes.io/os: linux }
  tolerations: [{ key: spot, operator: Exists }]
