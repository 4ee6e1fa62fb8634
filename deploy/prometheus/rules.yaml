# Each page names a job that breaks a promise. The thresholds are Chancery's own settings, so they are set in one place.
# Every "serve" reports the whole installation, and "max" folds them into one alert.
groups:
  - name: chancery-promises
    rules:
      - alert: ChanceryPlaintextOverdue
        expr: >
          max by (job, tenant, job_id, stalled_transition, signature_present)
          (chancery_alert{name="plaintext_overdue"})
        labels: { severity: page }
        annotations:
          summary: Job {{ $labels.job_id }} has held plaintext for longer than its window.
          description: &stalled >-
            Stalled at {{ $labels.stalled_transition }}. Signature present: {{ $labels.signature_present }}.
          runbook: docs/runbook.md#plaintext_overdue

      - alert: ChanceryCleanupIncident
        expr: >
          max by (job, tenant, job_id, stalled_transition, signature_present)
          (chancery_alert{name="cleanup_incident"})
        labels: { severity: page }
        annotations:
          summary: A purge failed for job {{ $labels.job_id }}.
          description: *stalled
          runbook: docs/runbook.md#cleanup_incident

      # A fault stops every tenant, and pages once.
      - alert: ChanceryNotReady
        expr: max by (job) (chancery_alert{name="not_ready"})
        for: 1m
        labels: { severity: page }
        annotations:
          summary: Chancery cannot work. Its /readyz, or "chancery alerts", names the cause.
          runbook: docs/runbook.md#not_ready

      - alert: ChanceryDeadlineMissed
        expr: >
          max by (job, tenant, job_id, stalled_transition, signature_present)
          (chancery_alert{name="deadline_missed"})
        labels: { severity: page }
        annotations:
          summary: Job {{ $labels.job_id }} missed its deadline.
          description: *stalled
          runbook: docs/runbook.md#deadline_missed

      # Here the transition is no label, or each retry would page anew.
      - alert: ChanceryDeadlineNear
        expr: max by (job, tenant, job_id, signature_present) (chancery_alert{name="deadline_near"})
        labels: { severity: page }
        annotations:
          summary: Job {{ $labels.job_id }} is about to miss its deadline.
          description: >-
            Stalled at {{ printf "chancery_alert{name='deadline_near',job_id='%s'}" $labels.job_id
            | query | first | label "stalled_transition" }}. Signature present: {{ $labels.signature_present }}.
          runbook: docs/runbook.md#deadline_near

      - alert: ChanceryDeletionOverdue
        expr: >
          max by (job, tenant, job_id, stalled_transition, signature_present)
          (chancery_alert{name="deletion_overdue"})
        labels: { severity: page }
        annotations:
          summary: Something of job {{ $labels.job_id }} is kept past its retention.
          description: *stalled
          runbook: docs/runbook.md#deletion_overdue

      # These have one cause for many jobs, so each is one page with its count.
      - alert: ChanceryNoWorkerForJobs
        expr: max by (job, tenant) (chancery_alerts_firing{name="no_worker"}) > 0
        labels: { severity: page }
        annotations:
          summary: "Jobs that wait, and no worker runs: {{ $value }}."
          runbook: docs/runbook.md#no_worker

      - alert: ChanceryDeliveryStalled
        expr: max by (job, tenant) (chancery_alerts_firing{name="delivery_stalled"}) > 0
        labels: { severity: page }
        annotations:
          summary: "Jobs that have a mail or a webhook that is not accepted: {{ $value }}."
          runbook: docs/runbook.md#delivery_stalled

      - alert: ChanceryRecipientUnreached
        expr: max by (job, tenant) (chancery_alerts_firing{name="recipient_unreached"}) > 0
        labels: { severity: page }
        annotations:
          summary: "Jobs that have not reached a required recipient: {{ $value }}."
          runbook: docs/runbook.md#recipient_unreached

      - alert: ChanceryJobParked
        expr: max by (job, tenant) (chancery_alerts_firing{name="job_parked"}) > 0
        labels: { severity: page }
        annotations:
          summary: "Jobs that are parked: {{ $value }}."
          runbook: docs/runbook.md#job_parked

      - alert: ChanceryJobStalled
        expr: max by (job, tenant) (chancery_alerts_firing{name="job_stalled"}) > 0
        labels: { severity: page }
        annotations:
          summary: "Jobs that have been in one state for too long: {{ $value }}."
          runbook: docs/runbook.md#job_stalled

      # Only 25 jobs of an alert have a series of their own.
      - alert: ChanceryMoreJobs
        expr: max by (job, tenant, name) (chancery_alerts_firing{name=~"plaintext_.*|cleanup_.*|deadline_.*|deletion_.*"}) > 25
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.name }} fires for {{ $value }} jobs. See chancery alerts --all."
          runbook: docs/runbook.md#many-jobs

  - name: chancery-watch
    rules:
      - alert: ChanceryUnobserved
        expr: absent(chancery_database_up == 1)
        for: 5m
        labels: { severity: page }
        annotations:
          summary: No process of Chancery answers and reaches the database, so no other alert can fire.
          runbook: docs/runbook.md#unobserved

      - alert: ChanceryNoWorker
        expr: max by (job) (chancery_workers) == 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: No worker runs, so nothing is delivered, deleted or sent to alertUrl.
          runbook: docs/runbook.md#no_worker

      - alert: ChanceryAlertUrlFailing
        expr: max by (job) (increase(chancery_alert_send_failures_total[5m])) > 0
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: The receiver at alertUrl does not accept its messages.
          runbook: docs/runbook.md#alerturl-fails
