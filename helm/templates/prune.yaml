{{- if .Values.prune.enabled }}
{{- $archives := (include "ingester.configuration" (dict "root" . "component" "prune") | fromJson).settings.archive }}
{{- $command := empty $archives | ternary (list "prune") (list "archive" "run") }}
{{- $it := dict "root" . "component" "prune" "args" (concat $command (list "--older-than" .Values.prune.olderThan)) }}
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "ingester.metadata" $it | nindent 2 }}
spec:
  schedule: {{ toJson .Values.prune.schedule }}
  timeZone: {{ toJson .Values.prune.timeZone }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      # One that hung would keep every later one from starting.
      activeDeadlineSeconds: {{ .Values.prune.deadlineSeconds | default 21600 | int }}
      template: {{- include "ingester.pod" $it | nindent 8 }}
{{- end }}
