{{- $name := include "holdfast.name" . }}
{{- $replicas := dict "all" 1 }}
{{- if .Values.cluster.enabled }}
{{- $replicas = dict "gateway" .Values.cluster.gateways "worker" .Values.cluster.workers }}
{{- $_ := required "a cluster needs existingSecret, a Secret with HOLDFAST_DATABASE__URL and HOLDFAST_TOKEN" .Values.existingSecret }}
{{- end }}
{{- range $role, $count := $replicas }}
{{- $docker := and $.Values.docker.enabled (ne $role "gateway") }}
---
# A StatefulSet, because a pod's name is its host id, which must outlast a restart.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}{{ if ne $role "all" }}-{{ $role }}{{ end }}
  labels: {{- include "holdfast.labels" $ | nindent 4 }}
spec:
  serviceName: {{ $name }}-pods
  replicas: {{ $count }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "holdfast.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template:
    metadata:
      labels: {{- include "holdfast.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $role }}
      annotations:
        checksum/config: {{ toYaml $.Values.config | sha256sum | quote }}
    spec:
      automountServiceAccountToken: false
      # A Service named holdfast would set variables that look like settings.
      enableServiceLinks: false
      securityContext:
        fsGroup: 1000
        # Otherwise each start would open the private files to the group, and the vault would refuse its key.
        fsGroupChangePolicy: OnRootMismatch
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      affinity: {{ toJson $.Values.affinity }}
      {{- if $docker }}
      initContainers:
        - name: docker
          image: {{ $.Values.docker.image | quote }}
          restartPolicy: Always
          # Naming dockerd keeps the image from also listening on TCP.
          args: [dockerd, "--host=unix:///run/engine/docker.sock", "--group=1000"]
          securityContext: {privileged: true}
          startupProbe:
            exec: {command: [docker, "--host=unix:///run/engine/docker.sock", info]}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          resources: {{ toJson $.Values.docker.resources }}
          volumeMounts:
            # At the same path as in Holdfast's container, so that mounts need no translation.
            - {name: home, mountPath: /data}
            - {name: engine, mountPath: /run/engine}
            - {name: images, mountPath: /var/lib/docker}
      {{- end }}
      containers:
        - name: holdfast
          image: {{ required "set image to where you pushed the build of deploy/Dockerfile" $.Values.image | quote }}
          imagePullPolicy: {{ $.Values.imagePullPolicy }}
          args: [serve{{ if $.Values.config }}, --config, /etc/holdfast/config.yaml{{ end }}]
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          {{- with $.Values.existingSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          env:
            # Below the volume's top, which belongs to root and may hold lost+found.
            - {name: HOLDFAST_HOME, value: /data/home}
            - {name: HOLDFAST_GATEWAY__ALLOWED_HOSTS, value: {{ include "holdfast.allowedHosts" $ | quote }}}
            {{- if $.Values.cluster.enabled }}
            - {name: HOLDFAST_CLUSTER__ROLE, value: {{ $role }}}
            - name: HOLDFAST_CLUSTER__HOST_ID
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - {name: HOLDFAST_TEMPORAL__ADDRESS, value: {{ required "a cluster needs cluster.temporalAddress, such as temporal-frontend:7233" $.Values.cluster.temporalAddress | quote }}}
            {{- end }}
            {{- if eq $role "gateway" }}
            - {name: HOLDFAST_URL, value: "http://127.0.0.1:18789"}
            {{- end }}
            {{- if $docker }}
            - {name: DOCKER_HOST, value: "unix:///run/engine/docker.sock"}
            - {name: HOLDFAST_SANDBOX__TIER, value: docker}
            {{- end }}
            {{- range $variable, $value := $.Values.env }}
            - {name: {{ quote $variable }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
            {{- end }}
          ports:
            - {name: http, containerPort: 18789}
          # An outage of the database makes a pod unready. A restart would not cure it.
          startupProbe: {tcpSocket: {port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {tcpSocket: {port: http}, periodSeconds: 20}
          readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {{ toJson $.Values.resources }}
          volumeMounts:
            - {name: home, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: user, mountPath: /home/holdfast}
            {{- if $.Values.config }}
            - {name: config, mountPath: /etc/holdfast, readOnly: true}
            {{- end }}
            {{- if $docker }}
            - {name: engine, mountPath: /run/engine}
            {{- end }}
      volumes:
        - name: home
          persistentVolumeClaim: {claimName: {{ $.Values.persistence.existingClaim | default $name | quote }}}
        - {name: tmp, emptyDir: {}}
        - {name: user, emptyDir: {}}
        {{- if $.Values.config }}
        - {name: config, configMap: {name: {{ $name }}}}
        {{- end }}
        {{- if $docker }}
        - {name: engine, emptyDir: {}}
        - {name: images, emptyDir: {}}
        {{- end }}
{{- end }}
