# Prometheus alert rules for anchord. They expect a scrape job of that name.
groups:
  - name: anchord
    rules:
      - alert: AnchordDown
        expr: up{job="anchord"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: anchord does not answer. See journalctl -u anchord.

      - alert: AnchordNotScraped
        expr: absent(up{job="anchord"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Nothing scrapes anchord, so no other alert can fire. Add a scrape job named anchord.

      - alert: AnchordJournalDamaged
        expr: anchord_journal_lost_records > 0
        labels: {severity: critical}
        annotations:
          summary: The journal has lost records, so nothing is anchored. Stop every daemon, and run anchord recover with the latest back-up.

      - alert: AnchordJournalNearlyFull
        expr: anchord_journal_bytes / (anchord_journal_max_bytes > 0) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The journal is past four fifths of its limit, and takes no record once full. Raise nats.max_bytes.

      - alert: AnchordCannotReachNATS
        expr: anchord_nats_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No request can be recorded. Run anchord doctor.

      - alert: AnchordSignerUnavailable
        expr: anchord_signer_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The remote signer is away, refuses or awaits approval, so what needs its signature waits. anchord status says why.

      # Requests wait out batch.window, so add that.
      - alert: AnchordIntakeLags
        expr: anchord_intake_lag_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Requests wait more than a minute for their record.

      - alert: AnchordInputDropped
        expr: increase(anchord_input_dropped_messages_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: An input's message was not anchored, and will not come again. The log says why.

      - alert: AnchordAnchorUnfinished
        expr: anchord_oldest_unfinished_seconds > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An anchor older than 15 minutes is short of its quorum. anchord status says why.

      - alert: AnchordRequestsRejected
        expr: delta(anchord_anchors{state="rejected"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A producer sent a bad request, and nothing was anchored for it. The log says why.

      - alert: AnchordRivals
        expr: anchord_rival_scopes > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A scope was anchored with two different lists. anchord status names both anchors; supersede or cancel the wrong one.

      # A scope may be left so on purpose, and for good. So this fires for a day after the count rises.
      - alert: AnchordScopeStranded
        expr: anchord_stranded_scopes > min_over_time(anchord_stranded_scopes[1d])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A scope's anchors were all cancelled or superseded, so no service acts on it until it has a new one. anchord status names it.

      # Executions with once="anchor" are left out, since their programs need not call done.
      - alert: AnchordExecutionUnfinished
        expr: anchord_oldest_unfinished_execution_seconds{once="scope"} > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A service redeemed a token more than 15 minutes ago, and has not finished its act. Run anchord list --unfinished.

      - alert: AnchordSubscriberLags
        expr: anchord_subscriber_lag_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.subscriber }} has left a record unacknowledged for more than 5 minutes. Start that subscriber, or delete its consumer if it is gone for good."

      - alert: AnchordRelayDisconnected
        expr: anchord_relay_connected == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.relay }} is not connected. Run anchord doctor."

      - alert: AnchordRelayRefuses
        expr: increase(anchord_relay_answers_total{class="refused"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.relay }} refuses events. Mend the cause, and run anchord retry --all."

      - alert: AnchordRelayFallsBehind
        expr: anchord_relay_backlog_events > 100 and deriv(anchord_relay_backlog_events[30m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.relay }} is owed more and more. If roots outrun its rate, set batch.window."

      - alert: AnchordTimestampsWait
        expr: anchord_attester_oldest_wait_seconds > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Anchors have awaited their time-stamps for more than 15 minutes, and will bear a later time. Run anchord doctor.

      - alert: AnchordCalendarDown
        expr: anchord_calendar_up == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The calendar {{ $labels.calendar }} has failed for 30 minutes. Run anchord doctor."

      - alert: AnchordBitcoinProofsWait
        expr: anchord_bitcoin_oldest_pending_seconds > 2 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A Bitcoin proof has been pending for more than two days. Run anchord doctor.

      - alert: AnchordReplicasDiffer
        expr: anchord_replicas_differing > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Daemons on one journal differ in their {{ $labels.setting }}. anchord doctor names them."
