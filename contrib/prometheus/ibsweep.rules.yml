# Alerts on the metrics of `ibsweep serve` or `ibsweep sweep --format prometheus`,
# with any --series.
#
# They follow ibsweep's findings and not the raw counters, so that limits, overrides
# and silences are set in one place: the thresholds file. Nothing changes between
# sweeps, so a finding alerts at once.
groups:
  - name: ibsweep
    rules:
      # One alert for a cable. Its sentences are looked up, not joined: as labels they
      # would end the alert and begin another whenever they changed.
      # The second half is for a host whose ibsweep is too old to list repairs.
      - alert: IbsweepFault
        expr: >-
          ibsweep_repair
          or (ibsweep_finding{severity=~"critical|warning"} unless on (job, instance, source) ibsweep_repair)
        annotations:
          summary: >-
            {{ with printf "ibsweep_repair_info{instance=%q,source=%q,repair=%q}" $labels.instance $labels.source $labels.repair | query }}
            {{- with (first .).Labels }}{{ or .subject "The fabric" }}: {{ .reasons }}{{ end }}
            {{- else }}
            {{- or $labels.node "The fabric" }}{{ with $labels.port }} port {{ . }}{{ end }}: {{ or $labels.check "needs repair" }}
            {{- end }}
          description: |-
            {{ with printf "ibsweep_repair_info{instance=%q,source=%q,repair=%q}" $labels.instance $labels.source $labels.repair | query }}
            {{- with (first .).Labels }}
            {{- with .place }}Where: {{ . }}
            {{ end }}
            {{- with .modules }}Modules: {{ . }}
            {{ end -}}
            Cause: {{ .cause }}
            Do: {{ .action }}
            {{- end }}
            {{- else -}}
            ibsweep's report on {{ $labels.instance }} gives the likely cause and what to do.
            {{- end }}

      # One alert for a fabric: a single silent switch can leave many things unknown.
      - alert: IbsweepIncomplete
        expr: ibsweep_findings{severity="unknown"} > 0
        labels:
          severity: warning
        annotations:
          summary: Part of the fabric could not be read from {{ $labels.instance }}
          description: Faults there raise no alert. The series ibsweep_finding{severity="unknown"} say where.

      # 26 hours suits a nightly sweep. Shorten it if you sweep more often.
      - alert: IbsweepNoRecentSweep
        expr: time() - ibsweep_sweep_timestamp_seconds > 26 * 3600
        labels:
          severity: warning
        annotations:
          summary: The last sweep on {{ $labels.instance }} was {{ $value | humanizeDuration }} ago
          description: The metrics are stale. Check the timer or cron job, and its log.

      # A lost adapter or a restarting subnet manager often passes within minutes.
      - alert: IbsweepStale
        expr: ibsweep_serve_stale == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: ibsweep serve on {{ $labels.instance }} cannot read the fabric
          description: Its findings are those of its last reading. Its /healthz and its log say why.

      - alert: IbsweepReloadFailed
        expr: ibsweep_serve_reload_successful == 0
        labels:
          severity: warning
        annotations:
          summary: ibsweep serve on {{ $labels.instance }} still has its old thresholds
          description: Its log gives the file and line that it refused.

      # The first half notices one host of several, for a day. The second notices none at all.
      - alert: IbsweepNoMetrics
        expr: >-
          (group by (job, instance) (last_over_time(ibsweep_sweep_timestamp_seconds[1d]))
            unless group by (job, instance) (ibsweep_sweep_timestamp_seconds))
          or absent_over_time(ibsweep_sweep_timestamp_seconds[1d])
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: No ibsweep metrics from {{ or $labels.instance "any host" }}
          description: Check that ibsweep serve is running, or that node_exporter's textfile directory holds ibsweep's file.

      - alert: IbsweepSimulated
        expr: ibsweep_simulated == 1
        labels:
          severity: warning
        annotations:
          summary: The metrics from {{ $labels.instance }} are of a simulated fabric
          description: They say nothing about a real one. Remove --sim or --ibsim from the sweep.
