export type Labels = Record<string, string>;

const METRICS = {
  delivery_job_age_seconds: ['gauge', 'Since the oldest unfinished job in a state was accepted'],
  chancery_open_jobs: ['gauge', 'Unfinished jobs'],
  chancery_oldest_admitted_job_age_seconds: ['gauge', 'Since the oldest running attempt was admitted'],
  chancery_oldest_plaintext_directory_age_seconds: ['gauge', 'Of the oldest job directory or draft that is not purged'],
  chancery_temporary_reserved_bytes: ['gauge', 'Reserved by attempts'],
  chancery_temporary_used_bytes: ['gauge', 'Used by attempts, as their hosts last measured'],
  chancery_outbox_lag_seconds: ['gauge', 'Age of the oldest message that has not been accepted'],
  chancery_outbox_messages: ['gauge', 'Messages that have not been accepted'],
  chancery_retention_overdue_jobs: ['gauge', 'Jobs with an overdue deletion that nothing excuses, up to 1000'],
  chancery_healthy: ['gauge', '1 while a light is green'],
  chancery_alerts_firing: ['gauge', 'Jobs that an alert fires for, up to 1000'],
  chancery_alert: ['gauge', '1 for each alert that fires, up to 25 of a name'],
  chancery_workers: ['gauge', 'Live workers'],
  chancery_database_up: ['gauge', '1 if the database answered this scrape'],
  chancery_jobs_finished_total: ['counter', 'Jobs that reached an outcome'],
  chancery_retries_total: ['counter', 'Attempts that failed, and whose job was queued again'],
  chancery_rejections_total: ['counter', 'Jobs that were rejected'],
  chancery_duplicates_suppressed_total: ['counter', 'Submissions that were answered with an earlier job'],
  chancery_cleanup_failures_total: ['counter', 'Purges that failed'],
  chancery_alert_send_failures_total: ['counter', 'Messages that alertUrl did not accept'],
  chancery_audit_commit_seconds: ['histogram', 'Time to make a transaction with events durable'],
  chancery_batch_completion_seconds: ['histogram', "From a batch's start to its last outcome"],
} as const;

type Metric = keyof typeof METRICS;

/** A page in Prometheus's text format. prom-client's histograms take only observations, and ours are stored as buckets. */
export class Exposition {
  readonly #lines = new Map<Metric, string[]>();

  add(metric: Metric, labels: Labels, value: number, suffix = ''): this {
    const pairs = Object.entries(labels).map(([name, text]) => `${name}=${JSON.stringify(text)}`);
    const lines = this.#lines.get(metric) ?? [];
    lines.push(`${metric}${suffix}${pairs.length > 0 ? `{${pairs}}` : ''} ${value}`);
    this.#lines.set(metric, lines);
    return this;
  }

  /** `counts` has the observations of each bucket alone, by its bound. */
  histogram(
    metric: Metric,
    labels: Labels,
    bounds: number[],
    seen: { counts: Map<string, number>; sum: number },
  ): void {
    let count = 0;
    for (const le of [...bounds.map(String), '+Inf']) {
      count += seen.counts.get(le) ?? 0;
      this.add(metric, { ...labels, le }, count, '_bucket');
    }
    this.add(metric, labels, seen.sum, '_sum').add(metric, labels, count, '_count');
  }

  text(): string {
    const families = [...this.#lines].map(([metric, lines]) => {
      const [type, help] = METRICS[metric];
      return `# HELP ${metric} ${help}\n# TYPE ${metric} ${type}\n${lines.join('\n')}\n`;
    });
    return families.join('');
  }
}
