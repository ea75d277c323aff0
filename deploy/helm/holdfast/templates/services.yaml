apiVersion: v1
kind: Service
metadata:
  name: {{ include "holdfast.name" . }}
  labels: {{- include "holdfast.labels" . | nindent 4 }}
spec:
  # A sign-in link is known only to the gateway that made it.
  sessionAffinity: ClientIP
  selector: {{- include "holdfast.labels" . | nindent 4 }}
    app.kubernetes.io/component: {{ include "holdfast.frontRole" . }}
  ports:
    - {name: http, port: 18789, targetPort: http}
---
# Names every pod, workers too, for scraping /metrics.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "holdfast.name" . }}-pods
  labels: {{- include "holdfast.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "holdfast.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 18789, targetPort: http}
