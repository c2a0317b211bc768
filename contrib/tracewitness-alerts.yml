groups:
  - name: tracewitness
    rules:
      # A flight recorder overwrites by design, so for it the question is how much history it holds.
      - alert: TraceLosesRecords
        expr: >-
          sum by (instance, trace_instance, cause)
          (increase(tracewitness_lost_records_total{cause!="overrun"}[5m])) > 0
        annotations:
          summary: "{{ $labels.trace_instance }} is losing records: {{ $labels.cause }}"
      - alert: TraceHistoryTooShort
        expr: >-
          tracewitness_ring_history_seconds < 10
          and tracewitness_ring_until_full_seconds == 0
        for: 5m
        annotations:
          summary: "CPU {{ $labels.cpu }} of {{ $labels.trace_instance }} holds under 10 s"
      - alert: TraceWatchStale
        expr: time() - tracewitness_last_update_timestamp_seconds > 60
        annotations:
          summary: "Nothing watches {{ $labels.trace_instance }}"
