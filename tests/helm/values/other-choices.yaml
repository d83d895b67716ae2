image: { digest: "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef" }
kafka:
  sasl: { mechanism: PLAIN, secret: kafka-user }
migration: { enabled: false }
worker: { topology: sink-only, maxUnavailable: 25% }
autoscaling: { mode: cpu }
gateway: { enabled: true, allowAnonymous: true, service: { type: NodePort, port: 5000 } }
forwarder: { enabled: true, paused: true, targets: { marquez: { url: "http://marquez:5000" } } }
pod:
  listenHost: "::"
  securityContext: { runAsUser: null, runAsGroup: null }
