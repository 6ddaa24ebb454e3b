# An example for Alertmanager 0.25 or later. Every alert goes to Slack, and a critical
# one also to PagerDuty. Put the webhook's URL and the routing key in the two files.
route:
  receiver: ibsweep-slack
  # One message and one incident for a cable. Without "repair", a fabric's faults share one.
  group_by: [alertname, instance, source, repair]
  # A repair can take days.
  repeat_interval: 24h
  routes:
    - {receiver: ibsweep-pagerduty, matchers: [severity="critical"], continue: true}
    - {receiver: ibsweep-slack}

# When a cable's severity changes, its group also holds the alert that has just ended.
# So the templates show what is firing, if anything is.
receivers:
  - name: ibsweep-slack
    slack_configs:
      - api_url_file: /etc/prometheus/slack-webhook-url
        send_resolved: true
        # Any host's root can set its name. So & < > are escaped, which could make a link
        # or call a whole channel, and markup is allowed only in a field that is not used.
        mrkdwn_in: [pretext]
        title: &title >-
          {{ with index (or .Alerts.Firing .Alerts) 0 -}}
          {{ if eq .Status "firing" }}{{ toUpper .Labels.severity }}{{ else }}RESOLVED{{ end }}:
          {{ .Annotations.summary | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" | reReplaceAll ">" "&gt;" }}
          {{- end }}
        fallback: *title
        text: >-
          {{ range $i, $alert := .Alerts.Firing }}
          {{- $text := .Annotations.description }}
          {{- if $i }}{{ $text = printf "\n\n%s\n%s" .Annotations.summary $text }}{{ end }}
          {{- $text | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" | reReplaceAll ">" "&gt;" }}
          {{- end }}

  - name: ibsweep-pagerduty
    pagerduty_configs:
      - routing_key_file: /etc/prometheus/pagerduty-routing-key
        severity: critical
        # The incident's details have the labels and the description.
        description: "{{ (index (or .Alerts.Firing .Alerts) 0).Annotations.summary }}"
