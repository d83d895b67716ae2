{{/* A template that takes a `component` (worker, gateway, serve, forwarder, migration or prune) takes `root` too. */}}

{{/* At most 44 characters, starting with a letter: a Service, a CronJob and KEDA's HPA all have room. */}}
{{- define "ingester.name" -}}
{{- $name := .Release.Name }}
{{- if not (contains "ingester" $name) }}{{ $name = print $name "-ingester" }}{{ end }}
{{- if regexMatch "^[a-z][a-z0-9-]{0,43}$" $name }}
{{- $name }}
{{- else }}
{{- regexReplaceAll "^[^a-z]+" $name "" | replace "." "-" | trunc 37 }}-{{ sha256sum $name | trunc 6 }}
{{- end }}
{{- end }}

{{- define "ingester.nameOf" -}}
{{ include "ingester.name" .root }}-{{ .component }}
{{- end }}

{{- define "ingester.selector" -}}
app.kubernetes.io/name: lineage-ingester
app.kubernetes.io/instance: {{ quote .root.Release.Name }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{/* Also takes `labels` and `annotations`. */}}
{{- define "ingester.metadata" -}}
{{- $labels := include "ingester.selector" . | fromYaml }}
{{- $_ := set $labels "app.kubernetes.io/version" .root.Chart.AppVersion }}
{{- $_ := set $labels "app.kubernetes.io/managed-by" .root.Release.Service -}}
name: {{ include "ingester.nameOf" . }}
namespace: {{ quote .root.Release.Namespace }}
labels: {{- merge $labels (.labels | default dict) | toYaml | nindent 2 }}
{{- with .annotations }}
annotations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* The components that run all the time, for `splitList " "`. */}}
{{- define "ingester.servers" -}}
worker{{ if .Values.gateway.enabled }} gateway{{ end }}{{ if (.Values.serve).enabled }} serve{{ end }}{{ if .Values.forwarder.enabled }} forwarder{{ end }}
{{- end }}

{{/* Picks a component's series: Prometheus's operator names a job after its Service. */}}
{{- define "ingester.series" -}}
namespace="{{ .root.Release.Namespace }}", job="{{ include "ingester.nameOf" . }}"
{{- end }}
