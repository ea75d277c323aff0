{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "holdfast.name" . }}
  labels: {{- include "holdfast.labels" . | nindent 4 }}
data:
  config.yaml: | {{- toYaml .Values.config | nindent 4 }}
{{- end }}
