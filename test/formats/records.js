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

/** Reads a stand-in for an IMAP folder that has the mails 1 to `last`. Gives those that were offered. The first is owed another try. */
export async function offeredMails(readMailbox, context, last) {
  const mails = Array.from({ length: last }, (_, index) => ({ uid: index + 1, size: 1 }));
  const folder = { uidValidity: '7', listFrom: async (first) => mails.slice(first - 1) };
  const address = { user: 'contracts', host: 'mail.example', port: 993, folder: 'INBOX' };
  const offered = [];
  async function take(given) {
    offered.push(...given.map(({ uid }) => uid));
    return given.filter(({ uid }) => uid === 1);
  }
  const reading = { purpose: 'seal', scope: 'owed', bytesWanted: () => 0, take };
  await readMailbox(context, { address, visit: (_, use) => use(folder) }, reading);
  return offered;
}
