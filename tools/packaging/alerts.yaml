# SPDX-License-Identifier: GPL-2.0
# Prometheus alert rules for the jobs that have a --label. See monitoring.rst.
#
# The rules on failures drop "result": a job that retries goes back and forth between "waiting"
# and "failed", and each change would start the "for" again.
groups:
  - name: nvwan
    rules:
      - alert: NvwanNoSpace
        expr: max without (result) (nvwan_label_last_result{cause="no_space"})
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.label }}: the destination is full, or over its quota"

      # A job outlasts a short outage by itself.
      - alert: NvwanPeerUnreachable
        expr: max without (result) (nvwan_label_last_result{cause="unreachable"})
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.label }}: the other end cannot be reached"

      # The next refresh of the export usually mends this.
      - alert: NvwanSourceChanged
        expr: max without (result) (nvwan_label_last_result{cause="source_changed"})
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.label }}: the source has changed since it was exported"

      - alert: NvwanRunFailed
        expr: >-
          max without (result) (nvwan_label_last_result{result!~"done|cancelled",
          cause!~"no_space|unreachable|source_changed"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.label }}: the last run failed ({{ $labels.cause }})"

      # Keep the bound well above the interval at which the source is refreshed.
      - alert: NvwanReplicaLags
        expr: nvwan_label_lag_seconds > 15 * 60 and nvwan_label_following == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.label }}: the replica is {{ $value | humanizeDuration }} behind"

      # For a daily job, with two hours to spare.
      - alert: NvwanNoRecentSuccess
        expr: time() - nvwan_label_last_success_timestamp_seconds > 26 * 3600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.label }}: no run has succeeded for {{ $value | humanizeDuration }}"

      - alert: NvwanFilesStayDeferred
        expr: nvwan_label_deferred_files > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.label }}: files are still deferred ({{ $value }})"
