# Three values have no default: image.repository, kafka.brokers and database.secret.
# Each `secret` names a Secret that already exists in the release's namespace; the chart makes none.

image:
  repository: "" # where you pushed the image that the Dockerfile builds
  tag: "" # the chart's appVersion by default
  digest: "" # sha256:...; wins over the tag
  pullPolicy: IfNotPresent
  pullSecrets: [] # names

prefix: openlineage # starts the name of each topic
group: "" # the consumer group; the prefix by default
topics: [] # the topics to read; PREFIX.events by default

# Any other setting, for every pod, by its name in docs/reference/settings.md. For example, `topic_partitions: 24`.
settings: {}

kafka:
  brokers: "" # host:port,host:port
  tls:
    enabled: false
    ca: { secret: "", key: ca.crt } # without one, the image's certificate authorities
    client: { secret: "", certKey: tls.crt, keyKey: tls.key } # for mutual TLS
  sasl:
    mechanism: "" # PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512
    secret: ""
    usernameKey: username
    passwordKey: password
  properties: {} # other librdkafka properties, such as `client.rack: a`

database:
  secret: ""
  urlKey: url # postgresql://user:password@host/database
  passwordKey: "" # if the password is apart from the URL, it can change without a restart
  ca: { secret: "", key: ca.crt } # with one, sslmode is verify-full unless the URL says otherwise

# A hook that migrates before each install and upgrade. Without it, the workers migrate as they start.
migration:
  enabled: true
  secret: "" # the owner's, with the keys of database.secret, if the other pods' role may not migrate
  deadlineSeconds: 1800
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 512Mi }

worker:
  topology: default # or sink-only
  paused: false # the pods only sleep, so that you can run `ingester rewind` in one
  replicas: 2 # unless autoscaling has a mode
  port: 6066
  maxUnavailable: 1 # the disruption budget
  settings: {} # over those above
  resources: # for one process, which uses a core at most; multiply them if you raise settings.processes
    requests: { cpu: 500m, memory: 512Mi }
    limits: { memory: 2Gi }

# Whom the workers tell of incidents; see docs/how-to/notifications.md. With none of these, nothing is sent.
notifications:
  pageUrl: "" # where people reach `serve`, for links
  alertmanager:
    urls: [] # each member of the cluster
    secret: "" # in place of those, if they hold a password; with commas between them
    key: urls
    ca: { secret: "", key: ca.crt }
  apprise: { secret: "", key: urls } # URL or OWNER=URL, one on each line

# Of the workers.
autoscaling:
  mode: none # keda, on consumer lag; or cpu
  minReplicas: 2
  maxReplicas: 6 # more than there are partitions would idle
  behavior: # each change is a rebalance, so change seldom
    scaleUp:
      stabilizationWindowSeconds: 30
      policies: [{ type: Pods, value: 2, periodSeconds: 60 }]
    scaleDown:
      stabilizationWindowSeconds: 600
      policies: [{ type: Pods, value: 1, periodSeconds: 120 }]
  cpu:
    utilization: 80 # per cent of the request
  keda:
    lagPerWorker: 20000 # messages; one more worker for each of these
    authenticationRef: {} # your own TriggerAuthentication, in place of the one made from `kafka`
    metadata: {} # over the chart's, in each trigger

# Deletes old rows. It cannot be undone, so it is off. With the setting `archive`, it runs `ingester archive run`,
# which needs an image built with EXTRAS=archive. Readers' limits do not apply in the archive.
prune:
  enabled: false
  olderThan: 90d
  schedule: "17 3 * * *"
  timeZone: Etc/UTC
  deadlineSeconds: 21600
  settings: {} # such as { archive: "catalog:lake" }
  serviceAccountName: "" # in place of pod's, and the next three beside pod's, so that only this job reaches the archive
  env: []
  volumes: []
  volumeMounts: []
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 1Gi }

# OpenLineage's HTTP API, in front of Kafka.
gateway:
  enabled: false
  tokens: { secret: "", key: tokens.toml } # the file that `ingester token` writes
  allowAnonymous: false # without tokens, anyone who can reach the Service may write events
  service: { type: ClusterIP, port: 80, annotations: {} }
  replicas: 2
  port: 6067
  maxUnavailable: 1
  settings: {}
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 2Gi }

# The read-only HTTP server: Marquez's API, ours, and the page.
serve:
  enabled: false
  tokens: { secret: "", key: tokens.toml } # the file that `ingester token --read` writes
  oidc: # beside tokens, or in their place
    issuer: ""
    audience: ""
    groups: {} # the namespaces that each reads, as in `finance: [dbt-finance, "s3://finance*"]`
    groupsClaim: groups
    header: "" # where a proxy puts the token, if not in Authorization
  allowAnonymous: false # with neither, anyone who can reach the Service may read everything
  secret: "" # a reader's or a replica's, with the keys of database.secret; that one by default
  service: { type: ClusterIP, port: 80, annotations: {} }
  replicas: 2
  port: 6068
  maxUnavailable: 1
  settings: {}
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 1Gi }

# Delivers the events to other OpenLineage backends.
forwarder:
  enabled: false
  targets: {}
  #   marquez:
  #     url: http://marquez:5000
  #     token: { secret: marquez, key: token }
  #     ca: { secret: marquez, key: ca.crt }
  #     concurrency: 16
  #     timeout: 30
  paused: false
  replicas: 1
  port: 6066
  maxUnavailable: 1
  settings: {}
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 2Gi }

monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {} # those that your Prometheus selects by
  alerts: # a PrometheusRule; docs/how-to/runbook.md says what to do about each
    enabled: false
    labels: {} # of the resource
    alertLabels: {} # of each alert, for routing
    runbookUrl: "" # where you keep docs/how-to/runbook.md
    disabled: [] # names of alerts
    lagMessages: 200000
    latencySeconds: 300
    deadLetterShare: 0.01
  dashboard: # a ConfigMap for Grafana's sidecar
    enabled: false
    labels: { grafana_dashboard: "1" }
    annotations: {}

# For every pod.
pod:
  listenHost: 0.0.0.0 # "::" in a cluster that has only IPv6
  serviceAccountName: "" # one that exists already, since the hook runs before anything is installed
  labels: {}
  annotations: {}
  env: [] # as Kubernetes writes them, like the rest of this section
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    seccompProfile: { type: RuntimeDefault }
  containerSecurityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: { drop: [ALL] }
