{{/*
What a component is told, as JSON:
  settings  by name; each becomes an INGESTER_* variable
  env       other variables, as Kubernetes writes them
  files     keys of Secrets, by their path under /etc/ingester
A component is given only the Secrets that it uses. Nothing is in a ConfigMap, so the hook needs none,
and a changed setting replaces the pods.
*/}}
{{- define "ingester.configuration" -}}
{{- $values := .root.Values }}
{{- $own := get $values .component }}
{{- $it := dict "settings" (dict "prefix" $values.prefix) "env" list "files" dict "values" $values "own" $own }}
{{- $set := $it.settings }}
{{- with $values.group }}{{ $_ := set $set "group" . }}{{ end }}
{{- with $values.topics }}{{ $_ := set $set "topics" . }}{{ end }}

{{- if ne .component "gateway" }}{{ template "ingester.database" $it }}{{ end }}
{{- if $own.port }}
  {{- $_ := set $set "listen" (printf "%s:%d" $values.pod.listenHost (int $own.port)) }}
{{- end }}
{{- if has .component (list "worker" "gateway" "forwarder") }}
  {{- template "ingester.kafka" $it }}
  {{- /* Wait for Kafka, rather than exit and wait out Kubernetes's back-off as well. */}}
  {{- $_ := set $set "startup_timeout" 0 }}
{{- end }}
{{- if has .component (list "worker" "forwarder") }}
  {{- $_ := set $set "topology" ($own.topology | default "forward") }}
  {{- $_ := set $set "migrate" (not $values.migration.enabled) }}
  {{- $_ := set $set "drain_timeout" 25 }}
{{- end }}
{{- if and (eq .component "worker") $values.notifications }}{{ template "ingester.notifications" $it }}{{ end }}
{{- if eq .component "gateway" }}{{ template "ingester.tokens" $it }}{{ end }}
{{- if eq .component "serve" }}{{ template "ingester.readers" $it }}{{ end }}
{{- if eq .component "forwarder" }}{{ template "ingester.targets" $it }}{{ end }}

{{- /* Not `merge`, which would pass over a false or a 0. */}}
{{- range list $values.settings $own.settings }}
  {{- range $name, $value := . }}{{ $_ := set $set $name $value }}{{ end }}
{{- end }}
{{- omit $it "values" "own" | toJson }}
{{- end }}

{{- define "ingester.database" }}
{{- $database := .values.database }}
{{- $secret := .own.secret | default $database.secret }}
{{- $url := dict "secretKeyRef" (dict "name" $secret "key" $database.urlKey) }}
{{- $env := list (dict "name" "INGESTER_DATABASE_URL" "valueFrom" $url) }}
{{- with $database.passwordKey }}
  {{- $_ := set $.files "database/password" (dict "secret" $secret "key" .) }}
  {{- $_ := set $.settings "database_password_file" "/etc/ingester/database/password" }}
{{- end }}
{{- if $database.ca.secret }}
  {{- $_ := set .files "database/ca.crt" $database.ca }}
  {{- $env = append $env (dict "name" "PGSSLROOTCERT" "value" "/etc/ingester/database/ca.crt") }}
  {{- $env = append $env (dict "name" "PGSSLMODE" "value" "verify-full") }}
{{- end }}
{{- $_ := set . "env" $env }}
{{- end }}

{{- define "ingester.kafka" }}
{{- $kafka := .values.kafka }}
{{- $properties := dict }}
{{- $files := dict }}
{{- with $kafka.tls }}
  {{- if .enabled }}
    {{- $_ := set $properties "security.protocol" "SSL" }}
  {{- else if or .ca.secret .client.secret }}
    {{- fail "kafka.tls names a Secret, but kafka.tls.enabled is false" }}
  {{- end }}
  {{- if .ca.secret }}{{ $_ := set $files "ssl.ca.location" .ca }}{{ end }}
  {{- if .client.secret }}
    {{- $_ := set $files "ssl.certificate.location" (dict "secret" .client.secret "key" .client.certKey) }}
    {{- $_ := set $files "ssl.key.location" (dict "secret" .client.secret "key" .client.keyKey) }}
  {{- end }}
{{- end }}
{{- with $kafka.sasl }}
  {{- if ne (empty .mechanism) (empty .secret) }}
    {{- fail "set both kafka.sasl.mechanism and kafka.sasl.secret, or neither" }}
  {{- end }}
  {{- if .mechanism }}
    {{- $_ := set $properties "security.protocol" (ternary "SASL_SSL" "SASL_PLAINTEXT" $kafka.tls.enabled) }}
    {{- $_ := set $properties "sasl.mechanism" .mechanism }}
    {{- $_ := set $files "sasl.username.file" (dict "secret" .secret "key" .usernameKey) }}
    {{- $_ := set $files "sasl.password.file" (dict "secret" .secret "key" .passwordKey) }}
  {{- end }}
{{- end }}
{{- range $name, $source := $files }}
  {{- $_ := set $.files (print "kafka/" $name) $source }}
  {{- $_ := set $properties $name (print "/etc/ingester/kafka/" $name) }}
{{- end }}
{{- range $name, $value := $kafka.properties }}{{ $_ := set $properties $name $value }}{{ end }}
{{- range $name, $value := $properties }}
  {{- $_ := set $.settings (print "kafka_" (replace "." "_" $name)) $value }}
{{- end }}
{{- $_ := set .settings "brokers" $kafka.brokers }}
{{- end }}

{{- define "ingester.notifications" }}
{{- $given := .values.notifications }}
{{- if and $given.alertmanager.urls $given.alertmanager.secret }}
  {{- fail "set only one of notifications.alertmanager.urls and notifications.alertmanager.secret" }}
{{- end }}
{{- with $given.pageUrl }}{{ $_ := set $.settings "page_url" . }}{{ end }}
{{- with $given.alertmanager.urls }}{{ $_ := set $.settings "alertmanager_url" . }}{{ end }}
{{- if $given.alertmanager.ca.secret }}
  {{- $_ := set .files "alertmanager/ca.crt" $given.alertmanager.ca }}
  {{- $_ := set .settings "alertmanager_ca_file" "/etc/ingester/alertmanager/ca.crt" }}
{{- end }}
{{- range $name, $source := dict "INGESTER_ALERTMANAGER_URL" $given.alertmanager "INGESTER_NOTIFY" $given.apprise }}
  {{- if $source.secret }}
    {{- $from := dict "secretKeyRef" (dict "name" $source.secret "key" $source.key) }}
    {{- $_ := set $ "env" (append $.env (dict "name" $name "valueFrom" $from)) }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "ingester.tokens" }}
{{- $gateway := .values.gateway }}
{{- if eq (empty $gateway.tokens.secret) (not $gateway.allowAnonymous) }}
  {{- fail "set exactly one of gateway.tokens.secret and gateway.allowAnonymous" }}
{{- else if $gateway.allowAnonymous }}
  {{- $_ := set .settings "gateway_allow_anonymous" true }}
{{- else }}
  {{- $_ := set .files "gateway/tokens.toml" $gateway.tokens }}
  {{- $_ := set .settings "gateway_tokens_file" "/etc/ingester/gateway/tokens.toml" }}
{{- end }}
{{- end }}

{{- define "ingester.readers" }}
{{- $oidc := .own.oidc }}
{{- $given := compact (list $oidc.issuer $oidc.audience $oidc.groups) | len }}
{{- if and (or $given $oidc.header) (ne $given 3) }}
  {{- fail "set all of serve.oidc.issuer, serve.oidc.audience and serve.oidc.groups, or none" }}
{{- else if eq (empty (or .own.tokens.secret $oidc.issuer)) (not .own.allowAnonymous) }}
  {{- fail "set serve.tokens.secret, serve.oidc or both; or else serve.allowAnonymous" }}
{{- end }}
{{- if .own.allowAnonymous }}{{ $_ := set .settings "serve_allow_anonymous" true }}{{ end }}
{{- if .own.tokens.secret }}
  {{- $_ := set .files "serve/tokens.toml" .own.tokens }}
  {{- $_ := set .settings "serve_tokens_file" "/etc/ingester/serve/tokens.toml" }}
{{- end }}
{{- range $name, $value := $oidc }}
  {{- if and $oidc.issuer $value }}{{ $_ := set $.settings (print "serve_oidc_" (snakecase $name)) $value }}{{ end }}
{{- end }}
{{- end }}

{{- define "ingester.targets" }}
{{- $targets := dict }}
{{- range $name, $given := .values.forwarder.targets }}
  {{- $target := omit $given "token" "ca" }}
  {{- range $kind, $source := pick $given "token" "ca" }}
    {{- $path := printf "targets/%s.%s" $name $kind }}
    {{- $_ := set $.files $path $source }}
    {{- $_ := set $target (print $kind "_file") (print "/etc/ingester/" $path) }}
  {{- end }}
  {{- $_ := set $targets $name $target }}
{{- else }}
  {{- fail "forwarder.targets is empty" }}
{{- end }}
{{- $_ := set .settings "targets" $targets }}
{{- end }}
