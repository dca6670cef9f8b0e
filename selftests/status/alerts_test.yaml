# SPDX-License-Identifier: GPL-2.0
# For "promtool test rules". Each rule is seen silent and firing, beside series that it must ignore.
rule_files: [../../tools/packaging/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: each cause has one alert
    interval: 1m
    input_series:
      - series: nvwan_label_last_result{label="full",uid="0",result="failed",cause="no_space"}
        values: _ 1x40 stale
      - series: nvwan_label_last_result{label="dead",uid="0",result="waiting",cause="unreachable"}
        values: 1x41 stale
      - series: nvwan_label_last_result{label="hot",uid="0",result="failed",cause="source_changed"}
        values: 1x41 stale
      - series: nvwan_label_last_result{label="shut",uid="7",result="failed",cause="denied"}
        values: 1x41 stale
      - series: nvwan_label_last_result{label="cut",uid="0",result="interrupted",cause="killed"}
        values: 1x41 stale
      - series: nvwan_label_last_result{label="good",uid="0",result="done",cause=""}
        values: 1x50
      - series: nvwan_label_last_result{label="ended",uid="0",result="cancelled",cause="cancelled"}
        values: 1x50
    alert_rule_test:
      - {alertname: NvwanNoSpace, eval_time: 0m}
      - {alertname: NvwanPeerUnreachable, eval_time: 9m}
      - {alertname: NvwanSourceChanged, eval_time: 29m}
      - {alertname: NvwanRunFailed, eval_time: 4m}
      - alertname: NvwanNoSpace
        eval_time: 40m
        exp_alerts:
          - exp_labels: {label: full, uid: 0, cause: no_space, severity: critical}
            exp_annotations: {summary: "full: the destination is full, or over its quota"}
      - alertname: NvwanPeerUnreachable
        eval_time: 40m
        exp_alerts:
          - exp_labels: {label: dead, uid: 0, cause: unreachable, severity: critical}
            exp_annotations: {summary: "dead: the other end cannot be reached"}
      - alertname: NvwanSourceChanged
        eval_time: 40m
        exp_alerts:
          - exp_labels: {label: hot, uid: 0, cause: source_changed, severity: warning}
            exp_annotations: {summary: "hot: the source has changed since it was exported"}
      - alertname: NvwanRunFailed
        eval_time: 40m
        exp_alerts:
          - exp_labels: {label: shut, uid: 7, cause: denied, severity: critical}
            exp_annotations: {summary: "shut: the last run failed (denied)"}
          - exp_labels: {label: cut, uid: 0, cause: killed, severity: critical}
            exp_annotations: {summary: "cut: the last run failed (killed)"}
      - {alertname: NvwanNoSpace, eval_time: 42m}
      - {alertname: NvwanPeerUnreachable, eval_time: 42m}
      - {alertname: NvwanSourceChanged, eval_time: 42m}
      - {alertname: NvwanRunFailed, eval_time: 42m}

  - name: a retry does not restart the wait
    interval: 1m
    input_series:
      - series: nvwan_label_last_result{label="dead",uid="0",result="waiting",cause="unreachable"}
        values: 1x5 stale
      - series: nvwan_label_last_result{label="dead",uid="0",result="failed",cause="unreachable"}
        values: _x6 1x5
    alert_rule_test:
      - alertname: NvwanPeerUnreachable
        eval_time: 10m
        exp_alerts:
          - exp_labels: {label: dead, uid: 0, cause: unreachable, severity: critical}
            exp_annotations: {summary: "dead: the other end cannot be reached"}

  - name: only a following replica lags
    interval: 1m
    input_series:
      - {series: 'nvwan_label_lag_seconds{label="stuck",uid="0"}', values: 0+60x30}
      - {series: 'nvwan_label_following{label="stuck",uid="0"}', values: 1x30}
      - {series: 'nvwan_label_lag_seconds{label="current",uid="0"}', values: 90x30}
      - {series: 'nvwan_label_following{label="current",uid="0"}', values: 1x30}
      - {series: 'nvwan_label_lag_seconds{label="stuck",uid="7"}', values: 0+60x30}
      - {series: 'nvwan_label_following{label="stuck",uid="7"}', values: 0x30}
    alert_rule_test:
      - {alertname: NvwanReplicaLags, eval_time: 20m}
      - alertname: NvwanReplicaLags
        eval_time: 21m
        exp_alerts:
          - exp_labels: {label: stuck, uid: 0, severity: warning}
            exp_annotations: {summary: "stuck: the replica is 21m 0s behind"}

  - name: a daily job misses a day
    interval: 5m
    input_series:
      - series: nvwan_label_last_success_timestamp_seconds{label="missed",uid="0"}
        values: 0x324
      - series: nvwan_label_last_success_timestamp_seconds{label="daily",uid="0"}
        values: 0x287 86400x36
    alert_rule_test:
      - {alertname: NvwanNoRecentSuccess, eval_time: 26h}
      - alertname: NvwanNoRecentSuccess
        eval_time: 27h
        exp_alerts:
          - exp_labels: {label: missed, uid: 0, severity: warning}
            exp_annotations: {summary: "missed: no run has succeeded for 1d 3h 0m 0s"}

  - name: deferred files that arrive in between are no alert
    interval: 1m
    input_series:
      - {series: 'nvwan_label_deferred_files{label="open",uid="0"}', values: 3x60}
      - {series: 'nvwan_label_deferred_files{label="busy",uid="0"}', values: 3x29 0 3x29}
    alert_rule_test:
      - {alertname: NvwanFilesStayDeferred, eval_time: 59m}
      - alertname: NvwanFilesStayDeferred
        eval_time: 60m
        exp_alerts:
          - exp_labels: {label: open, uid: 0, severity: warning}
            exp_annotations: {summary: "open: files are still deferred (3)"}
