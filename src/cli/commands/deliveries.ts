import { type Command, Option } from 'commander';
import type { Mended, RecipientDelivery } from '../../core/api/resources.ts';
import { standingOf } from '../../core/api/standing.ts';
import { UsageError } from '../../core/errors.ts';
import { DELIVERY_STATUSES } from '../../core/model.ts';
import type { DeliveryFilter } from '../../features/delivery/listing.ts';
import type { Chancery } from '../../index.ts';
import { type GlobalFlags, interruptibly, opened, withChancery } from '../session.ts';
import { counted, print, printResult, STATUS, say, startCsv } from '../terminal.ts';
import { secondsIn } from './access.ts';

type Flags = GlobalFlags & DeliveryFilter & { csv?: boolean; to?: string };

const COLUMNS: (keyof RecipientDelivery)[] = [
  'key',
  'reference',
  'name',
  'address',
  'status',
  'sentAt',
  'downloadedAt',
  'bouncedAt',
  'withdrawnAt',
  'error',
  'required',
  'channel',
  'createdAt',
  'id',
  'jobId',
  'supersededBy',
  'dismissedAt',
];

const withFilter = (command: Command) =>
  command
    .option('--batch <id>', 'only those of this batch')
    .option('--job <job>', 'only those of this job')
    .addOption(
      new Option('--status <status>', 'only those with this status').choices([...DELIVERY_STATUSES, 'not-downloaded']),
    );

export function addDeliveries(deliveries: Command): void {
  withFilter(deliveries.command('list'))
    .description("list each recipient's status, oldest first")
    .addOption(new Option('--csv', 'print a report for a spreadsheet').conflicts('json'))
    .option('--json', 'print one line of JSON a recipient')
    .action(opened(list));
  const mending = (name: 'resend' | 'remind' | 'dismiss', description: string) =>
    withFilter(deliveries.command(name))
      .description(description)
      .argument('[id...]', 'deliveries, in place of a filter')
      .option('--json', 'print one line of JSON a delivery')
      .action(
        opened<Flags>(async (chancery, flags, ...ids) => {
          const { batch, job, status, to } = flags;
          if (ids.length === 0 && !(batch ?? job ?? status))
            throw new UsageError('Name deliveries by their ids, or with --batch, --job or --status.');
          const selection = { batch, job, status, ids: ids.length > 0 ? ids : undefined };
          report(await chancery.deliveries[name](selection, { to }), flags, name !== 'dismiss', ids.length > 0);
        }),
      );
  mending('resend', 'send the same message again; nothing is signed').option(
    '--to <address>',
    'for one delivery: a corrected address',
  );
  mending('remind', 'write again to those who have not downloaded');
  mending('dismiss', 'accept that a recipient was not reached, and end the alert');
}

const keyOf = ({ key }: RecipientDelivery) => [key ?? []].flat().join(' / ');

function lineOf(delivery: RecipientDelivery): string {
  const { id, status, address, error, downloadedAt, bouncedAt, finishedAt, createdAt } = delivery;
  const time = downloadedAt ?? bouncedAt ?? finishedAt ?? createdAt;
  const notes = [error, delivery.supersededBy && 'superseded', delivery.dismissedAt && 'dismissed']
    .filter(Boolean)
    .join(', ');
  return `${id}  ${status.padEnd(10)}  ${time}  ${address ?? '(erased)'}  ${keyOf(delivery)}${notes && `  (${notes})`}`;
}

async function list({ deliveries }: Chancery, flags: Flags): Promise<void> {
  const { batch, job, status } = flags;
  const printRow = flags.csv && (await startCsv(COLUMNS));
  for await (const delivery of deliveries.list({ batch, job, status })) {
    if (printRow) printRow({ ...delivery, key: keyOf(delivery), required: delivery.required ? 'yes' : 'no' });
    else printResult(flags, delivery, lineOf(delivery));
  }
}

function report({ deliveries, repeated, skipped }: Mended, flags: Flags, wereSent: boolean, wereNamed: boolean): void {
  const earlier = new Set(repeated);
  for (const delivery of deliveries) {
    const { id, address, createdAt } = delivery;
    if (flags.json || !earlier.has(id)) printResult(flags, delivery, lineOf(delivery));
    if (earlier.has(id)) say(`${id}: passed over. ${address} was already written to at ${createdAt}.`);
  }
  for (const { id, reason } of skipped) say(`${id}: skipped. ${reason}`);
  const waiting = deliveries.filter(({ finishedAt }) => finishedAt === null).length;
  if (deliveries.length + skipped.length === 0) say('No delivery matches.');
  if (waiting > 0) say(`${counted(waiting, 'message')} not accepted yet. A worker goes on trying.`);
  const hasFailed =
    wereSent && deliveries.some(({ state, finalStatus }) => state === 'failed' || finalStatus === 'bounced');
  // A filter is bound to match some to whom the action does not apply.
  if (hasFailed || (wereNamed && skipped.length > 0)) process.exitCode = STATUS.failed;
}

export function addLinks(links: Command): void {
  links
    .command('create <job>')
    .description("print a download link for each of a job's PDFs")
    .option('--output <name...>', 'only for these outputs')
    .option('--expires-in <duration>', 'such as 2d (default: linkLifetime)')
    .option('--json', 'print one line of JSON a link')
    .action(
      opened<{ output?: string[]; expiresIn?: string }>(async (chancery, flags, job) => {
        const expiresIn = flags.expiresIn === undefined ? undefined : await secondsIn(flags.expiresIn);
        for (const link of await chancery.links.create(job, { outputs: flags.output, expiresIn }))
          printResult(flags, link, `${link.url}  ${link.name}  until ${link.expiresAt}  (${link.id})`);
      }),
    );
  links
    .command('revoke <job>')
    .description("end all of a job's links, those in its messages too")
    .option('--link <id>', 'only this one')
    .action(
      opened<{ link?: string }>(async (chancery, { link }, job) =>
        print(`Revoked ${counted(await chancery.links.revoke(job, link), 'link')}.`),
      ),
    );
}

export function addBatches(batches: Command): void {
  batches
    .command('archive')
    .description("write one zip of a batch's signed PDFs, their evidence and a report")
    .argument('<id>', "the batch's id")
    .requiredOption('--out <file>', 'the new file to write')
    .option('--json', 'print JSON')
    .action((id: string, _, command: Command) => {
      const flags: GlobalFlags & { out: string } = command.optsWithGlobals();
      return interruptibly(async (signal) => {
        const summary = await withChancery(flags, (chancery) => chancery.batches.archive(id, flags.out, { signal }));
        const { documents, signed, pdfs } = summary;
        const told = `${signed} of ${counted(documents, 'document')} signed, with ${counted(pdfs, 'PDF')}`;
        printResult(flags, { file: flags.out, ...summary }, `${flags.out}: ${told}`);
        if (pdfs > 0) say('The zip holds documents and is not encrypted. Retention does not delete it.');
      });
    });
  batches
    .command('list')
    .description('list batches, newest first')
    .option('--json', 'print one line of JSON a batch')
    .action(
      opened(async (chancery, flags) => {
        for await (const batch of chancery.batches.list()) {
          const { id, createdAt, total } = batch;
          const { delivered, rejected, withdrawn, open } = standingOf(batch);
          const ended = `${delivered} delivered, ${rejected} rejected${withdrawn > 0 ? `, ${withdrawn} withdrawn` : ''}`;
          printResult(flags, batch, `${id}  ${createdAt}  ${counted(total, 'job')}: ${ended}, ${open} open`);
        }
      }),
    );
}
