# helm install holdfast deploy/helm/holdfast -f deploy/helm/cluster.example.yaml
image: registry.example.com/holdfast:1.0.0
existingSecret: holdfast
cluster: {enabled: true, gateways: 2, workers: 3, temporalAddress: "temporal-frontend.temporal:7233"}
persistence: {storageClass: shared-files}
docker: {enabled: true}
ingress: {enabled: true, host: agent.example.com, tlsSecret: agent-tls}
env:
  HOLDFAST_LOG_FORMAT: json
  HOLDFAST_GATEWAY__RATE_LIMIT: 1200
config:
  timezone: Europe/Berlin
  gateway: {allowed_hosts: [agent.internal]}
  agent: {require_approval: [write_file]}
