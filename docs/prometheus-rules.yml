# Alert rules for the metrics of GPUOPT_METRICS_DIR. Add this file to Prometheus's rule_files.
groups:
  - name: gpuopt
    rules:
      - alert: GpuoptMuchWorkAtRisk
        expr: gpuopt_device_time_at_risk_seconds / 3600 > 24 and gpuopt_work_at_risk_seconds > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A failure would cost {{ $labels.user }}'s job {{ $labels.gpuopt_job }} {{ $value | humanize }} GPU-hours"
      - alert: GpuoptNoSafeCheckpoint
        expr: gpuopt_kill_verdict{verdict="safe"} == 0
        for: 2h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.gpuopt_job }} has had no checkpoint that is known to be good for two hours"
      - alert: GpuoptCheckpointWarning
        expr: gpuopt_warning{name=~"overdue|disk-full|partial-save"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.gpuopt_job }}: {{ $labels.name }}"
      - alert: GpuoptJobAlert
        expr: gpuopt_alert == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.gpuopt_job }}: {{ $labels.rule }}; gpuopt status says more"
      - alert: GpuoptNodeQuiet
        expr: gpuopt_quiet_nodes > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the nodes of {{ $labels.gpuopt_job }} have gone quiet"
      - alert: GpuoptMetricsStale
        expr: time() - gpuopt_updated_timestamp_seconds > 300
        labels: {severity: info}
        annotations:
          summary: "The watcher of {{ $labels.gpuopt_job }} has stopped, so its figures are old"
