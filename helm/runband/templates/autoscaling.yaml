{{- if (.Values.autoscaling).enabled }}
{{- /* `int` would make 0 of a missing value. */}}
{{- $advice := "is missing. Upgrade with --reset-then-reuse-values: --reuse-values leaves out new defaults." }}
{{- $_ := required (print "workers.defaults.shardsPerWorker " $advice) .Values.workers.defaults.shardsPerWorker }}
{{- $_ := required (print "autoscaling.cooldownSeconds " $advice) .Values.autoscaling.cooldownSeconds }}
{{- end }}
{{- range $given := .Values.workers.pools }}
{{- $pool := include "runband.pool" (list $ $given) | fromJson }}
{{- if $pool.scaled }}
{{- $scaling := $.Values.autoscaling }}
{{- $_ := required "autoscaling.prometheus.serverAddress: give the URL of the Prometheus that scrapes the service." $scaling.prometheus.serverAddress }}
{{- if gt (int $pool.minReplicas) (int $pool.maxReplicas) }}
{{- fail (printf "workers.pools: the minReplicas of %q is above its maxReplicas." $pool.name) }}
{{- end }}
{{- $release := include "runband.name" $ }}
{{- $deployment := print $release "-worker-" $pool.name }}
{{- $labels := $scaling.seriesLabels | default (dict "namespace" $.Release.Namespace "service" (print $release "-service")) }}
{{- $matchers := list (printf "queue=~%q" (join "|" $pool.queues)) }}
{{- range $label, $value := $labels }}
{{- $matchers = append $matchers (printf "%s=%q" $label $value) }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "runband.metadata" (list $ (print "worker-" $pool.name)) | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ $deployment }}}
  minReplicaCount: {{ int $pool.minReplicas }}
  maxReplicaCount: {{ int $pool.maxReplicas }}
  cooldownPeriod: {{ int $scaling.cooldownSeconds }}
  advanced:
    horizontalPodAutoscalerConfig:
      # KEDA's own name for it has a prefix, and could pass 63 characters.
      name: {{ $deployment }}
      behavior:
        # Time for a new job to end, or to say that it waits. Waking from zero is not delayed.
        scaleUp: {stabilizationWindowSeconds: 60}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        # Every replica of the service reports the same demand.
        query: {{ printf "sum(max by (queue) (runband_queue_demand{%s}))" (join ", " $matchers) | quote }}
        threshold: {{ int $pool.shardsPerWorker | quote }}
        # Otherwise a failed scrape would read as no work, and stop the workers.
        ignoreNullValues: "false"
        {{- toYaml $scaling.prometheus | nindent 8 }}
      {{- with $scaling.authenticationRef }}
      authenticationRef: {{ toJson . }}
      {{- end }}
{{- end }}
{{- end }}
