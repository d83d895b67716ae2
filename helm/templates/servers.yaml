{{- range $component := include "ingester.servers" . | splitList " " }}
{{- $it := dict "root" $ "component" $component }}
{{- $own := get $.Values $component }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "ingester.metadata" $it | nindent 2 }}
spec:
  {{- if or (ne $component "worker") (eq $.Values.autoscaling.mode "none") }}
  replicas: {{ int $own.replicas }}
  {{- end }}
  minReadySeconds: 5
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: {{- include "ingester.selector" $it | nindent 6 }}
  template: {{- include "ingester.pod" (merge (dict "args" (list (ternary "run" $component (empty $own.service)))) $it) | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "ingester.metadata" (merge (dict "annotations" ($own.service).annotations) $it) | nindent 2 }}
spec:
  {{- if $own.service }}
  type: {{ $own.service.type }}
  {{- else }}
  clusterIP: None # only for scraping, which matters most when a pod is not ready
  publishNotReadyAddresses: true
  {{- end }}
  selector: {{- include "ingester.selector" $it | nindent 4 }}
  ports:
    - { name: http, port: {{ ($own.service).port | default $own.port | int }}, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "ingester.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: {{ toJson $own.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow # or an outage of Kafka or Postgres would block every node's drain
  selector:
    matchLabels: {{- include "ingester.selector" $it | nindent 6 }}
{{- end }}
