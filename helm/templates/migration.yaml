{{- if .Values.migration.enabled }}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $it := dict "root" . "component" "migration" "args" (list "migrate" "--no-rebuild") "annotations" $hook }}
apiVersion: batch/v1
kind: Job
metadata: {{- include "ingester.metadata" $it | nindent 2 }}
spec:
  backoffLimit: 3
  activeDeadlineSeconds: {{ int .Values.migration.deadlineSeconds }}
  template: {{- include "ingester.pod" $it | nindent 4 }}
{{- end }}
