{{- $alerts := .Values.monitoring.alerts }}
{{- if $alerts.enabled }}
{{- $rules := .Files.Get "monitoring/alerts.yaml" | fromYaml }}
{{- range $alerts.disabled }}
{{- if not (hasKey $rules .) }}{{ fail (print "monitoring.alerts.disabled: no alert is named " .) }}{{ end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "ingester.metadata" (dict "root" . "component" "alerts" "labels" $alerts.labels) | nindent 2 }}
spec:
  groups:
    {{- range $component := print (include "ingester.servers" .) (ternary " prune" "" .Values.prune.enabled) | splitList " " }}
    {{- $it := dict "root" $ "component" $component }}
    {{- $chosen := list }}
    {{- range $name, $rule := $rules }}
    {{- if and (has $component $rule.components) (not (has $name $alerts.disabled)) }}
      {{- $expr := replace "$pods" (include "ingester.series" $it) $rule.expr }}
      {{- $expr = replace "$cronjob" (printf "namespace=%q, cronjob=%q" $.Release.Namespace (include "ingester.nameOf" $it)) $expr }}
      {{- if eq (get $rule "for") "$pruneSeconds" }}{{ $_ := set $rule "for" (printf "%ds" (add ($.Values.prune.deadlineSeconds | default 21600 | int) 600)) }}{{ end }}
      {{- range $limit := list "lagMessages" "latencySeconds" "deadLetterShare" }}
        {{- $expr = replace (print "$" $limit) (get $alerts $limit | toJson) $expr }}
      {{- end }}
      {{- $labels := dict "severity" $rule.severity "component" $component "namespace" $.Release.Namespace "release" $.Release.Name }}
      {{- $notes := dict "summary" (replace "$component" $component $rule.summary) }}
      {{- with $alerts.runbookUrl }}{{ $_ := set $notes "runbook_url" (print . "#" (lower $name)) }}{{ end }}
      {{- $chosen = append $chosen (merge (pick $rule "for") (dict "alert" $name "expr" $expr "labels" (merge dict $alerts.alertLabels $labels) "annotations" $notes)) }}
    {{- end }}
    {{- end }}
    - name: {{ include "ingester.nameOf" $it }}
      rules: {{- toYaml $chosen | nindent 8 }}
    {{- end }}
{{- end }}
