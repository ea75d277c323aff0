# Required: build deploy/Dockerfile and push it to a registry of yours.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret whose keys become variables, such as HOLDFAST_TOKEN and ANTHROPIC_API_KEY.
# A cluster needs one, with HOLDFAST_DATABASE__URL in it.
existingSecret: ""
# Further variables, by name.
env: {}
# If not empty, this is read instead of the home's config.yaml, and the console cannot edit it.
config: {}
# Names by which clients reach Holdfast, besides the Service's and the Ingress's.
allowedHosts: []

# Off: one pod, which runs its own PostgreSQL and Temporal. On: gateways and workers, on yours.
cluster:
  enabled: false
  gateways: 2
  workers: 2
  temporalAddress: ""

# The home. A cluster's is ReadWriteMany, and must support flock.
persistence:
  existingClaim: ""
  storageClass: ""
  size: 10Gi

# A Docker engine beside each process that runs commands. It is a privileged container.
docker:
  enabled: false
  image: docker:28-dind
  resources: {}

ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

resources:
  requests: {cpu: 250m, memory: 512Mi}
nodeSelector: {}
tolerations: []
affinity: {}
