{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "ingester.metadata" (dict "root" $ "component" "metrics" "labels" .labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: lineage-ingester
      app.kubernetes.io/instance: {{ quote $.Release.Name }}
  endpoints:
    - { port: http, path: /metrics, interval: {{ .interval }} }
{{- end }}
{{- end }}
