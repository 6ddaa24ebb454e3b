# promtool test rules ibsweep.rules.test.yml
rule_files: [ibsweep.rules.yml]
evaluation_interval: 5m
tests:
  - name: a cable has one alert, which outlasts a change of words and ends with the repair
    interval: 5m
    input_series:
      - series: 'ibsweep_repair{instance="adm1",source="a",repair="0x1/3",severity="critical",node="leaf01",port="3"}'
        values: 2 1 stale
      - series: 'ibsweep_finding{instance="adm1",source="a",severity="critical",check="module",node="leaf01",port="3"}'
        values: 1 1 stale
      - series: 'ibsweep_finding{instance="adm1",source="a",severity="warning",check="ber",node="node003",port="1"}'
        values: 1 stale
      - series: 'ibsweep_repair_info{instance="adm1",source="a",repair="0x1/3",subject="leaf01 port 3 to node003 port 1",reasons="low-light, bit-errors",place="cable C17",modules="MMA1T00",cause="Dirt.",action="Clean it."}'
        values: 1 stale
      - series: 'ibsweep_repair_info{instance="adm1",source="a",repair="0x1/3",subject="leaf01 port 3 to node003 port 1",reasons="low-light",cause="Dirt.",action="Replace it."}'
        values: _ 1 stale
    alert_rule_test:
      - eval_time: 0m
        alertname: IbsweepFault
        exp_alerts:
          - exp_labels: &cable {instance: adm1, source: a, repair: 0x1/3, severity: critical, node: leaf01, port: 3}
            exp_annotations:
              summary: "leaf01 port 3 to node003 port 1: low-light, bit-errors"
              description: "Where: cable C17\nModules: MMA1T00\nCause: Dirt.\nDo: Clean it."
      - eval_time: 5m
        alertname: IbsweepFault
        exp_alerts:
          - exp_labels: *cable
            exp_annotations:
              summary: "leaf01 port 3 to node003 port 1: low-light"
              description: "Cause: Dirt.\nDo: Replace it."
      - {eval_time: 10m, alertname: IbsweepFault}

  - name: each source has its own words, and a name is only text
    interval: 5m
    input_series:
      - {series: 'ibsweep_repair{instance="adm1",source="a",repair="no-manager",severity="critical"}', values: 1}
      - {series: 'ibsweep_repair{instance="adm1",source="b\"} or {{ 1 }}",repair="no-manager",severity="critical"}', values: 1}
      - {series: 'ibsweep_repair_info{instance="adm1",source="a",repair="no-manager",reasons="no-manager",cause="A.",action="Start it."}', values: 1}
      - {series: 'ibsweep_repair_info{instance="adm1",source="b\"} or {{ 1 }}",repair="no-manager",reasons="no-manager",cause="{{ 1 }} <b>",action="Start it."}', values: 1}
    alert_rule_test:
      - eval_time: 0m
        alertname: IbsweepFault
        exp_alerts:
          - exp_labels: {instance: adm1, source: a, repair: no-manager, severity: critical}
            exp_annotations: {summary: "The fabric: no-manager", description: "Cause: A.\nDo: Start it."}
          - exp_labels: {instance: adm1, source: 'b"} or {{ 1 }}', repair: no-manager, severity: critical}
            exp_annotations: {summary: "The fabric: no-manager", description: "Cause: {{ 1 }} <b>\nDo: Start it."}

  - name: an ibsweep that lists no repairs alerts by its findings, and an info finding never
    interval: 5m
    input_series:
      - {series: 'ibsweep_finding{instance="adm1",source="a",severity="warning",check="counter",node="leaf02",port="4"}', values: 1}
      - {series: 'ibsweep_finding{instance="adm1",source="a",severity="info",check="width",node="leaf07",port="12"}', values: 1}
    alert_rule_test:
      - eval_time: 0m
        alertname: IbsweepFault
        exp_alerts:
          - exp_labels: {instance: adm1, source: a, severity: warning, check: counter, node: leaf02, port: 4}
            exp_annotations:
              summary: "leaf02 port 4: counter"
              description: ibsweep's report on adm1 gives the likely cause and what to do.

  - name: unread and simulated fabrics
    interval: 5m
    input_series:
      - {series: 'ibsweep_findings{instance="adm1",severity="unknown"}', values: 0 3}
      - {series: 'ibsweep_simulated{instance="adm1"}', values: 0 1}
    alert_rule_test:
      - {eval_time: 0m, alertname: IbsweepIncomplete}
      - {eval_time: 0m, alertname: IbsweepSimulated}
      - eval_time: 5m
        alertname: IbsweepIncomplete
        exp_alerts:
          - exp_labels: {instance: adm1, severity: warning}
            exp_annotations:
              summary: Part of the fabric could not be read from adm1
              description: Faults there raise no alert. The series ibsweep_finding{severity="unknown"} say where.
      - eval_time: 5m
        alertname: IbsweepSimulated
        exp_alerts:
          - exp_labels: {instance: adm1, severity: warning}
            exp_annotations:
              summary: The metrics from adm1 are of a simulated fabric
              description: They say nothing about a real one. Remove --sim or --ibsim from the sweep.

  - name: one host sweeps nightly, one has stopped, and one has vanished
    interval: 5m
    input_series:
      - {series: 'ibsweep_sweep_timestamp_seconds{instance="nightly"}', values: 0x287 86400x50}
      - {series: 'ibsweep_sweep_timestamp_seconds{instance="stopped"}', values: 0x338}
      - {series: 'ibsweep_sweep_timestamp_seconds{instance="vanished"}', values: 0x11 stale}
    alert_rule_test:
      - {eval_time: 25h, alertname: IbsweepNoRecentSweep}
      - eval_time: 27h
        alertname: IbsweepNoRecentSweep
        exp_alerts:
          - exp_labels: {instance: stopped, severity: warning}
            exp_annotations:
              summary: The last sweep on stopped was 1d 3h 0m 0s ago
              description: The metrics are stale. Check the timer or cron job, and its log.
      - {eval_time: 75m, alertname: IbsweepNoMetrics}
      - eval_time: 2h
        alertname: IbsweepNoMetrics
        exp_alerts:
          - exp_labels: {instance: vanished, severity: warning}
            exp_annotations:
              summary: No ibsweep metrics from vanished
              description: &collector Check that ibsweep serve is running, or that node_exporter's textfile directory holds ibsweep's file.

  - name: a server is stale for a moment, then for long, and refuses a file
    interval: 5m
    input_series:
      - {series: 'ibsweep_serve_stale{instance="adm1"}', values: 1 0 1 1}
      - {series: 'ibsweep_serve_reload_successful{instance="adm1"}', values: 1 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: IbsweepReloadFailed}
      - {eval_time: 10m, alertname: IbsweepStale}
      - eval_time: 15m
        alertname: IbsweepStale
        exp_alerts:
          - exp_labels: {instance: adm1, severity: warning}
            exp_annotations:
              summary: ibsweep serve on adm1 cannot read the fabric
              description: Its findings are those of its last reading. Its /healthz and its log say why.
      - eval_time: 5m
        alertname: IbsweepReloadFailed
        exp_alerts:
          - exp_labels: {instance: adm1, severity: warning}
            exp_annotations:
              summary: ibsweep serve on adm1 still has its old thresholds
              description: Its log gives the file and line that it refused.

  - name: there has never been a sweep
    interval: 5m
    alert_rule_test:
      - eval_time: 1h
        alertname: IbsweepNoMetrics
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: No ibsweep metrics from any host, description: *collector}
