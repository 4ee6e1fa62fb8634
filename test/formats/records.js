/** What an installation says of itself. A later release may add to it, and must change none of it. */
export async function recordsOf(chancery) {
  const jobs = [];
  for await (const { id } of chancery.jobs.list()) jobs.push(await chancery.jobs.show({ id }));
  const deliveries = [];
  for await (const delivery of chancery.deliveries.list()) deliveries.push(delivery);
  return {
    jobs,
    deliveries,
    key: await chancery.keys.export(),
    certificate: await chancery.keys.certificate(),
    templates: await chancery.templates.list(),
    tokens: await chancery.tokens.list(),
    endpoints: await chancery.webhooks.list(),
    webhookSecret: await chancery.webhooks.secret(),
    policies: await chancery.retention.policies.list(),
    holds: await chancery.retention.holds.list(),
    // A backup's state is that of its file, which stays behind.
    backups: (await chancery.backups.list()).map(({ state: _, ...backup }) => backup),
  };
}
