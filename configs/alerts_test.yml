# Each rule of alerts.yml is shown to be quiet at one time, and to fire at another.
# Run: promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="anchord"}', values: 1x9 0x20}
    alert_rule_test:
      - {alertname: AnchordDown, eval_time: 9m}
      - alertname: AnchordDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, job: anchord}
            exp_annotations:
              summary: anchord does not answer. See journalctl -u anchord.

  - interval: 1m
    input_series:
      - {series: 'up{job="anchord"}', values: 1x9 stale}
    alert_rule_test:
      - {alertname: AnchordNotScraped, eval_time: 9m}
      - alertname: AnchordNotScraped
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, job: anchord}
            exp_annotations:
              summary: Nothing scrapes anchord, so no other alert can fire. Add a scrape job named anchord.

  # One subscriber stops, and the other is busy and keeps up.
  - interval: 1m
    input_series:
      - {series: 'anchord_subscriber_lag_seconds{subscriber="mailer"}', values: 0+60x20}
      - {series: 'anchord_subscriber_lag_seconds{subscriber="payouts"}', values: 2x20}
    alert_rule_test:
      - {alertname: AnchordSubscriberLags, eval_time: 9m}
      - alertname: AnchordSubscriberLags
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, subscriber: mailer}
            exp_annotations:
              summary: mailer has left a record unacknowledged for more than 5 minutes. Start that subscriber, or delete its consumer if it is gone for good.

  - interval: 1m
    input_series:
      - {series: 'anchord_journal_lost_records', values: 0x9 3x9}
    alert_rule_test:
      - {alertname: AnchordJournalDamaged, eval_time: 9m}
      - alertname: AnchordJournalDamaged
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The journal has lost records, so nothing is anchored. Stop every daemon, and run anchord recover with the latest back-up.

  - interval: 1m
    input_series:
      - {series: 'anchord_journal_bytes', values: 900x30}
      - {series: 'anchord_journal_max_bytes', values: 0x9 2000x9 1000x10}
    alert_rule_test:
      - {alertname: AnchordJournalNearlyFull, eval_time: 19m}
      - alertname: AnchordJournalNearlyFull
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The journal is past four fifths of its limit, and takes no record once full. Raise nats.max_bytes.

  - interval: 1m
    input_series:
      - {series: 'anchord_nats_up', values: 1x9 0x9}
    alert_rule_test:
      - {alertname: AnchordCannotReachNATS, eval_time: 11m}
      - alertname: AnchordCannotReachNATS
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No request can be recorded. Run anchord doctor.

  - interval: 1m
    input_series:
      - {series: anchord_signer_up, values: 1 0 0 0 1x5 0x10}
    alert_rule_test:
      - {alertname: AnchordSignerUnavailable, eval_time: 3m}
      - {alertname: AnchordSignerUnavailable, eval_time: 14m}
      - alertname: AnchordSignerUnavailable
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The remote signer is away, refuses or awaits approval, so what needs its signature waits. anchord status says why.

  - interval: 1m
    input_series:
      - {series: 'anchord_intake_lag_seconds', values: 10x9 120x9}
    alert_rule_test:
      - {alertname: AnchordIntakeLags, eval_time: 14m}
      - alertname: AnchordIntakeLags
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Requests wait more than a minute for their record.

  - interval: 1m
    input_series:
      - {series: 'anchord_input_dropped_messages_total', values: 0x9 1x9}
    alert_rule_test:
      - {alertname: AnchordInputDropped, eval_time: 9m}
      - alertname: AnchordInputDropped
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An input's message was not anchored, and will not come again. The log says why.

  - interval: 1m
    input_series:
      - {series: 'anchord_oldest_unfinished_seconds', values: 0+60x30}
    alert_rule_test:
      - {alertname: AnchordAnchorUnfinished, eval_time: 15m}
      - alertname: AnchordAnchorUnfinished
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An anchor older than 15 minutes is short of its quorum. anchord status says why.

  # The gap is a rebuild of the index.
  - interval: 1m
    input_series:
      - {series: 'anchord_anchors{state="rejected"}', values: 5x4 stale _x3 5x9 6x9}
    alert_rule_test:
      - {alertname: AnchordRequestsRejected, eval_time: 12m}
      - alertname: AnchordRequestsRejected
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, state: rejected}
            exp_annotations:
              summary: A producer sent a bad request, and nothing was anchored for it. The log says why.

  - interval: 1m
    input_series:
      - {series: 'anchord_relay_connected{relay="wss://relay.example"}', values: 1x9 0x19}
    alert_rule_test:
      - {alertname: AnchordRelayDisconnected, eval_time: 19m}
      - alertname: AnchordRelayDisconnected
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, relay: "wss://relay.example"}
            exp_annotations:
              summary: wss://relay.example is not connected. Run anchord doctor.

  - interval: 1m
    input_series:
      - {series: 'anchord_relay_answers_total{relay="wss://relay.example",class="refused"}', values: 0x9 1x9}
      - {series: 'anchord_relay_answers_total{relay="wss://relay.example",class="accepted"}', values: 0+9x19}
    alert_rule_test:
      - {alertname: AnchordRelayRefuses, eval_time: 9m}
      - alertname: AnchordRelayRefuses
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, relay: "wss://relay.example", class: refused}
            exp_annotations:
              summary: wss://relay.example refuses events. Mend the cause, and run anchord retry --all.

  - interval: 1m
    input_series:
      - {series: 'anchord_relay_backlog_events{relay="wss://relay.example"}', values: 900-5x59 600+10x60}
    alert_rule_test:
      - {alertname: AnchordRelayFallsBehind, eval_time: 59m}
      - alertname: AnchordRelayFallsBehind
        eval_time: 115m
        exp_alerts:
          - exp_labels: {severity: warning, relay: "wss://relay.example"}
            exp_annotations:
              summary: wss://relay.example is owed more and more. If roots outrun its rate, set batch.window.

  - interval: 1m
    input_series:
      - {series: anchord_rival_scopes, values: 0x9 1x9 0x9}
    alert_rule_test:
      - {alertname: AnchordRivals, eval_time: 9m}
      - alertname: AnchordRivals
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A scope was anchored with two different lists. anchord status names both anchors; supersede or cancel the wrong one.
      - {alertname: AnchordRivals, eval_time: 21m}

  # Three are old news, and the first rise is a successor that awaits its batch.
  - interval: 1m
    input_series:
      - {series: anchord_stranded_scopes, values: 3x19 4x9 3x9 4x1500}
    alert_rule_test:
      - {alertname: AnchordScopeStranded, eval_time: 19m}
      - {alertname: AnchordScopeStranded, eval_time: 36m}
      - alertname: AnchordScopeStranded
        eval_time: 56m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A scope's anchors were all cancelled or superseded, so no service acts on it until it has a new one. anchord status names it.
      - {alertname: AnchordScopeStranded, eval_time: 25h}

  - interval: 1m
    input_series:
      - {series: 'anchord_oldest_unfinished_execution_seconds{once="scope"}', values: 0+60x30}
      - {series: 'anchord_oldest_unfinished_execution_seconds{once="anchor"}', values: 9000+60x30}
    alert_rule_test:
      - {alertname: AnchordExecutionUnfinished, eval_time: 15m}
      - alertname: AnchordExecutionUnfinished
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, once: scope}
            exp_annotations:
              summary: A service redeemed a token more than 15 minutes ago, and has not finished its act. Run anchord list --unfinished.

  - interval: 1m
    input_series:
      - {series: 'anchord_attester_oldest_wait_seconds{kind="rfc3161"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: AnchordTimestampsWait, eval_time: 15m}
      - alertname: AnchordTimestampsWait
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, kind: rfc3161}
            exp_annotations:
              summary: Anchors have awaited their time-stamps for more than 15 minutes, and will bear a later time. Run anchord doctor.

  - interval: 1m
    input_series:
      - {series: 'anchord_calendar_up{calendar="https://a.example"}', values: 1x9 0x40}
      - {series: 'anchord_calendar_up{calendar="https://b.example"}', values: 0x19 1x30}
      - {series: anchord_bitcoin_oldest_pending_seconds, values: 172200+60x50}
    alert_rule_test:
      - {alertname: AnchordCalendarDown, eval_time: 39m}
      - alertname: AnchordCalendarDown
        eval_time: 41m
        exp_alerts:
          - exp_labels: {severity: warning, calendar: "https://a.example"}
            exp_annotations:
              summary: The calendar https://a.example has failed for 30 minutes. Run anchord doctor.
      - {alertname: AnchordBitcoinProofsWait, eval_time: 10m}
      - alertname: AnchordBitcoinProofsWait
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A Bitcoin proof has been pending for more than two days. Run anchord doctor.

  - interval: 1m
    input_series:
      - {series: 'anchord_replicas_differing{setting="quorum"}', values: 0x9 1x19}
    alert_rule_test:
      - {alertname: AnchordReplicasDiffer, eval_time: 19m}
      - alertname: AnchordReplicasDiffer
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, setting: quorum}
            exp_annotations:
              summary: Daemons on one journal differ in their quorum. anchord doctor names them.
