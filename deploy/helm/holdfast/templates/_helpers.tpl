{{/* Short enough for a StatefulSet's name once a role is added. */}}
{{- define "holdfast.name" -}}
{{- ternary .Release.Name (printf "%s-holdfast" .Release.Name) (contains "holdfast" .Release.Name) | trunc 44 | trimSuffix "-" -}}
{{- end -}}

{{- define "holdfast.labels" -}}
app.kubernetes.io/name: holdfast
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* The role of the pods that serve clients. */}}
{{- define "holdfast.frontRole" -}}
{{- ternary "gateway" "all" .Values.cluster.enabled -}}
{{- end -}}

{{/* The variable replaces the config's list, so it repeats that list. */}}
{{- define "holdfast.allowedHosts" -}}
{{- $name := include "holdfast.name" . -}}
{{- $inNamespace := printf "%s.%s" $name .Release.Namespace -}}
{{- $hosts := list $name $inNamespace (printf "%s.svc" $inNamespace) (printf "%s.svc.cluster.local" $inNamespace) .Values.ingress.host -}}
{{- concat $hosts .Values.allowedHosts (dig "gateway" "allowed_hosts" list .Values.config) | compact | uniq | join "," -}}
{{- end -}}
