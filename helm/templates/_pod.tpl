{{/* The pod template of any component. Also takes `args`. */}}
{{- define "ingester.pod" -}}
{{- $image := .root.Values.image }}
{{- $pod := .root.Values.pod }}
{{- $own := get .root.Values .component }}
{{- $given := include "ingester.configuration" . | fromJson }}
{{- $tag := print ":" ($image.tag | default .root.Chart.AppVersion) -}}
metadata:
  labels: {{- merge (include "ingester.selector" . | fromYaml) $pod.labels | toYaml | nindent 4 }}
  {{- with $pod.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  enableServiceLinks: false # a Service named ingester-... would set INGESTER_* variables
  automountServiceAccountToken: false
  {{- range $field := list "serviceAccountName" "securityContext" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with get $own $field | default (get $pod $field) }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- with $image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ toJson . }}
    {{- end }}
  {{- end }}
  {{- if $own.paused }}
  terminationGracePeriodSeconds: 1 # as a container's first process, sleep ignores SIGTERM
  {{- else if $own.port }}
  {{- /* After draining, a worker still has to commit, leave its group and close its server. */}}
  terminationGracePeriodSeconds: {{ $given.settings.drain_timeout | default 10 | ceil | int | add 20 }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "ingester.selector" . | nindent 10 }}
  {{- else }}
  restartPolicy: Never
  {{- end }}
  containers:
    - name: {{ .component }}
      image: {{ print $image.repository (empty $image.digest | ternary $tag (print "@" $image.digest)) | toJson }}
      imagePullPolicy: {{ $image.pullPolicy }}
      {{- if $own.paused }}
      command: [sleep, infinity]
      {{- else }}
      args: {{ toJson .args }}
      {{- end }}
      env:
        {{- range $name, $value := $given.settings }}
        {{- /* Kubernetes expands $(NAME), and reads $$ as $. */}}
        {{- $text := kindIs "string" $value | ternary $value (toJson $value) | replace "$" "$$" }}
        - name: INGESTER_{{ upper $name }}
          value: {{ include "ingester.text" $text }}
        {{- end }}
        {{- range concat $given.env $pod.env ($own.env | default list) }}
        - {{ toJson . }}
        {{- end }}
      {{- if $own.port }}
      ports:
        - { name: http, containerPort: {{ int $own.port }} }
      {{- end }}
      {{- if and $own.port (not $own.paused) }}
      startupProbe:
        httpGet: { path: /healthz, port: http }
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 60
      livenessProbe:
        httpGet: { path: /healthz, port: http }
        periodSeconds: 20
        timeoutSeconds: 15 # a very large event can hold up the answer
        failureThreshold: 4
      readinessProbe:
        httpGet: { path: /readyz, port: http }
        periodSeconds: 5
        timeoutSeconds: 5
      {{- end }}
      {{- if $own.service }}
      lifecycle:
        preStop: # keeps serving until the Service has stopped sending requests
          exec: { command: [sleep, "5"] }
      {{- end }}
      resources: {{ toJson $own.resources }}
      securityContext: {{ toJson $pod.containerSecurityContext }}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - { name: tmp, mountPath: /tmp }
        {{- if $given.files }}
        - { name: secrets, mountPath: /etc/ingester, readOnly: true }
        {{- end }}
        {{- range concat $pod.volumeMounts ($own.volumeMounts | default list) }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - { name: tmp, emptyDir: {} }
    {{- with $given.files }}
    - name: secrets
      projected:
        sources:
          {{- range $path, $source := . }}
          - secret:
              name: {{ toJson $source.secret }}
              items: [{ key: {{ toJson $source.key }}, path: {{ toJson $path }} }]
          {{- end }}
    {{- end }}
    {{- range concat $pod.volumes ($own.volumes | default list) }}
    - {{ toJson . }}
    {{- end }}
{{- end }}

{{/* Any text as a YAML string. Helm would delete the words "<no value>" from it. */}}
{{- define "ingester.text" -}}
{{ quote . | replace "<" "\\u003c" }}
{{- end }}
