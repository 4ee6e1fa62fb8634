# promtool test rules rules.test.yaml
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: leftover plaintext pages once however many processes report it, until it is purged
    interval: 1m
    input_series:
      - series: chancery_alert{instance="a",tenant="default",name="plaintext_overdue",job_id="j1",stalled_transition="committed → purged",signature_present="true"}
        values: _ 1 1 stale
      - series: chancery_alert{instance="b",tenant="default",name="plaintext_overdue",job_id="j1",stalled_transition="committed → purged",signature_present="true"}
        values: _ 1 1 stale
    alert_rule_test:
      - eval_time: 1m
        alertname: ChanceryPlaintextOverdue
        exp_alerts:
          - exp_labels:
              severity: page
              tenant: default
              job_id: j1
              stalled_transition: committed → purged
              signature_present: "true"
            exp_annotations:
              summary: Job j1 has held plaintext for longer than its window.
              description: "Stalled at committed → purged. Signature present: true."
              runbook: docs/runbook.md#plaintext_overdue
      - { eval_time: 3m, alertname: ChanceryPlaintextOverdue, exp_alerts: [] }
      - { eval_time: 1m, alertname: ChanceryDeadlineNear, exp_alerts: [] }
      - { eval_time: 1m, alertname: ChanceryDeadlineMissed, exp_alerts: [] }

  - name: a failed purge pages
    interval: 1m
    input_series:
      - series: chancery_alert{instance="a",tenant="default",name="cleanup_incident",job_id="j1",stalled_transition="committed → purged",signature_present="true"}
        values: _ 1 1 stale
    alert_rule_test:
      - eval_time: 1m
        alertname: ChanceryCleanupIncident
        exp_alerts:
          - exp_labels:
              severity: page
              tenant: default
              job_id: j1
              stalled_transition: committed → purged
              signature_present: "true"
            exp_annotations:
              summary: A purge failed for job j1.
              description: "Stalled at committed → purged. Signature present: true."
              runbook: docs/runbook.md#cleanup_incident
      - { eval_time: 3m, alertname: ChanceryCleanupIncident, exp_alerts: [] }

  - name: a missed deadline pages
    interval: 1m
    input_series:
      - series: chancery_alert{instance="a",tenant="default",name="deadline_missed",job_id="j1",stalled_transition="parked → accepted",signature_present="false"}
        values: _ 1 1 stale
    alert_rule_test:
      - eval_time: 1m
        alertname: ChanceryDeadlineMissed
        exp_alerts:
          - exp_labels:
              severity: page
              tenant: default
              job_id: j1
              stalled_transition: parked → accepted
              signature_present: "false"
            exp_annotations:
              summary: Job j1 missed its deadline.
              description: "Stalled at parked → accepted. Signature present: false."
              runbook: docs/runbook.md#deadline_missed
      - { eval_time: 3m, alertname: ChanceryDeadlineMissed, exp_alerts: [] }

  - name: a near deadline pages
    interval: 1m
    input_series:
      - series: chancery_alert{instance="a",tenant="default",name="deadline_near",job_id="j1",stalled_transition="purged → delivered",signature_present="true"}
        values: _ 1 1 stale
    alert_rule_test:
      - eval_time: 1m
        alertname: ChanceryDeadlineNear
        exp_alerts:
          - exp_labels:
              severity: page
              tenant: default
              job_id: j1
              signature_present: "true"
            exp_annotations:
              summary: Job j1 is about to miss its deadline.
              description: "Stalled at purged → delivered. Signature present: true."
              runbook: docs/runbook.md#deadline_near
      - { eval_time: 3m, alertname: ChanceryDeadlineNear, exp_alerts: [] }

  - name: an overdue deletion pages
    interval: 1m
    input_series:
      - series: chancery_alert{instance="a",tenant="default",name="deletion_overdue",job_id="j1",stalled_transition="delivered → deleted",signature_present="true"}
        values: _ 1 1 stale
    alert_rule_test:
      - eval_time: 1m
        alertname: ChanceryDeletionOverdue
        exp_alerts:
          - exp_labels:
              severity: page
              tenant: default
              job_id: j1
              stalled_transition: delivered → deleted
              signature_present: "true"
            exp_annotations:
              summary: Something of job j1 is kept past its retention.
              description: "Stalled at delivered → deleted. Signature present: true."
              runbook: docs/runbook.md#deletion_overdue
      - { eval_time: 3m, alertname: ChanceryDeletionOverdue, exp_alerts: [] }

  - name: a fault that lasts a minute pages once for all tenants
    interval: 1m
    input_series:
      - { series: 'chancery_alert{name="not_ready",tenant="a"}', values: 1x5 }
      - { series: 'chancery_alert{name="not_ready",tenant="b"}', values: 1x5 }
    alert_rule_test:
      - eval_time: 2m
        alertname: ChanceryNotReady
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: Chancery cannot work. Its /readyz, or "chancery alerts", names the cause.
              runbook: docs/runbook.md#not_ready

  - name: retries and a deep queue raise nothing
    interval: 1m
    input_series:
      - { series: chancery_database_up, values: 1x30 }
      - { series: chancery_workers, values: 1x30 }
      - { series: 'chancery_retries_total{error_class="unavailable"}', values: 0+10000x30 }
      - { series: 'chancery_open_jobs{state="accepted"}', values: 50000x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 30m, exp_samples: [] }

  - name: five minutes without the database page, unless another process reaches it
    interval: 1m
    input_series:
      - { series: 'chancery_database_up{instance="a"}', values: 0x20 }
      - { series: 'chancery_database_up{instance="b"}', values: 1x9 0x10 }
    alert_rule_test:
      - { eval_time: 12m, alertname: ChanceryUnobserved, exp_alerts: [] }
      - eval_time: 16m
        alertname: ChanceryUnobserved
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: No process of Chancery answers and reaches the database, so no other alert can fire.
              runbook: docs/runbook.md#unobserved

  - name: a missing worker and a failing receiver are tickets
    interval: 1m
    input_series:
      - { series: chancery_workers, values: 0x20 }
      - { series: chancery_alert_send_failures_total, values: 0+4x20 }
    alert_rule_test:
      - eval_time: 15m
        alertname: ChanceryNoWorker
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations:
              summary: No worker runs, so nothing is delivered, deleted or sent to alertUrl.
              runbook: docs/runbook.md#no_worker
      - eval_time: 15m
        alertname: ChanceryAlertUrlFailing
        exp_alerts:
          - exp_labels: { severity: ticket }
            exp_annotations:
              summary: The receiver at alertUrl does not accept its messages.
              runbook: docs/runbook.md#alerturl-fails
