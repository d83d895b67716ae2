{{- $dashboard := .Values.monitoring.dashboard }}
{{- if $dashboard.enabled }}
{{- $source := dict "type" "prometheus" "uid" "${datasource}" }}
{{- $rows := .Files.Get "monitoring/panels.yaml" | fromYaml }}
{{- $panels := list }}
{{- $top := 0 }}
{{- range $component := include "ingester.servers" . | splitList " " }}
  {{- $series := include "ingester.series" (dict "root" $ "component" $component) }}
  {{- $place := dict "x" 0 "y" $top "w" 24 "h" 1 }}
  {{- $panels = append $panels (dict "id" (len $panels | add1) "type" "row" "title" (title $component) "gridPos" $place) }}
  {{- range $index, $panel := get $rows $component }}
    {{- $targets := list }}
    {{- range $legend, $query := $panel.queries }}
      {{- $expr := $query | replace "$pods" $series | replace "$window" "$__rate_interval" }}
      {{- $targets = append $targets (dict "refId" (print "Q" (len $targets)) "datasource" $source "expr" $expr "legendFormat" $legend) }}
    {{- end }}
    {{- $place := dict "x" (mod $index 3 | mul 8) "y" (div $index 3 | mul 8 | add $top 1) "w" 8 "h" 8 }}
    {{- $fields := dict "defaults" (dict "unit" $panel.unit "min" 0) "overrides" list }}
    {{- $panels = append $panels (dict "id" (len $panels | add1) "type" "timeseries" "title" $panel.title "gridPos" $place "datasource" $source "fieldConfig" $fields "targets" $targets) }}
  {{- end }}
  {{- $top = add (last $panels).gridPos.y 8 }}
{{- end }}
{{- $release := print .Release.Namespace "/" .Release.Name }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "ingester.metadata" (dict "root" . "component" "dashboard" "labels" $dashboard.labels "annotations" $dashboard.annotations) | nindent 2 }}
data:
  {{ .Release.Namespace }}-{{ include "ingester.name" . }}.json: |
    {{- dict
      "uid" (print "ingester-" (sha256sum $release | trunc 12))
      "title" (print "Lineage ingester: " $release)
      "schemaVersion" 39
      "refresh" "1m"
      "time" (dict "from" "now-6h" "to" "now")
      "templating" (dict "list" (list (dict "name" "datasource" "label" "Prometheus" "type" "datasource" "query" "prometheus")))
      "panels" $panels
      | toJson | nindent 4 }}
{{- end }}
