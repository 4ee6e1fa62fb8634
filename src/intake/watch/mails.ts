import { resolve } from 'node:path';
import type { ErrorClass } from '../../core/errors.ts';
import { UsageError } from '../../core/errors.ts';
import { isMailboxUrl } from '../../core/mailbox-url.ts';
import type { Context } from '../../engine/context.ts';
import { type Mailbox, openMailbox } from '../../features/mailbox/mailbox.ts';
import { type Mail, type Reading, readMailbox } from '../../features/mailbox/reader.ts';
import type { ListRow } from '../files/list.ts';
import { findSources, type SealInput, type Source } from '../files/sources.ts';
import type { Skipped } from '../files/types.ts';
import type { JobResult } from '../run/options.ts';
import { checkReport, writeReport } from '../run/report-file.ts';
import { searchOf } from '../seal-documents.ts';
import type { SealOptions } from '../seal-options.ts';
import { sealReport } from '../seal-report.ts';
import { openSealer, type Sealer } from './sealer.ts';

/** No password, setting or program changes these, so their mail is not read again. */
const FINAL: ErrorClass[] = ['not_pdf', 'malformed_pdf'];

export function openMailboxes({ settings }: Context, inputs: readonly SealInput[], options: SealOptions): Mailbox[] {
  const urls = [...new Set(inputs.filter(isMailboxUrl))];
  if (urls.length > 0 && (options.decryptor ?? 'builtin') !== 'builtin')
    throw new UsageError('Only the builtin decryptor reads what is in a mailbox.');
  return urls.map((url) => openMailbox(url, settings.imap, 'imap'));
}

/** A mail's bytes are stored nowhere else, so it counts as taken only once each of its jobs has ended. */
export function sealMails(sealer: Sealer, mailbox: Mailbox, senderRows: ListRow[], scope: Reading['scope']) {
  const { context, signal } = sealer;
  const { maxMailSize } = context.settings.imap;
  const { user, folder } = mailbox.address;
  function sourceOf({ uidValidity, uid, bytes }: Mail): Source {
    const name = `${[user, folder].map(asName).join('/')}/${uidValidity}-${uid}.eml`;
    return { file: name, path: resolve(name), name, rows: [], memberRows: new Map(), isWhole: true, bytes };
  }
  async function take(mails: Mail[]): Promise<Mail[]> {
    const all = new Map(mails.map((mail) => [sourceOf(mail), mail]));
    // Exchange only estimates a mail's size until it is fetched.
    const isTooLarge = ({ bytes }: Source) => !bytes || bytes.length > maxMailSize;
    const reason = `The mail is larger than ${maxMailSize} bytes. Raise imap.maxMailSize, or save its files by hand.`;
    for (const { file } of [...all.keys()].filter(isTooLarge)) sealer.skip({ file, reason });
    const sources = [...all.keys()].filter((source) => !isTooLarge(source));
    const failures = await sealer.seal({ sources, senderRows }, sources, { unpack: true });
    const isOwed = (source: Source) =>
      isTooLarge(source) || failures.get(source)?.some((failure) => !FINAL.includes(failure));
    return [...all].flatMap(([source, mail]) => (isOwed(source) ? mail : []));
  }
  const bytesWanted = ({ size }: { size: number }) => (size > maxMailSize ? 0 : maxMailSize + 1);
  return readMailbox(context, mailbox, { purpose: 'seal', scope, signal, bytesWanted, take });
}

/** One name in `--evidence` and `--out`, which leads out of neither. */
const asName = (text: string) => text.replace(/[/\\\p{Cc}]|^\./gu, '_');

/** One finite run over inputs among which are mailboxes. The files are a batch, and so is each group of mails. */
export async function sealWithMailboxes(
  context: Context,
  inputs: readonly SealInput[],
  options: SealOptions & { signal: AbortSignal },
): Promise<JobResult[]> {
  const mailboxes = openMailboxes(context, inputs, options);
  if (options.supersedes !== undefined) throw new UsageError('--supersedes is for one document, not for a mailbox.');
  const files = inputs.filter((input) => !isMailboxUrl(input));
  if (options.report !== undefined) checkReport(options.report, [...files, options.passwordFile]);
  const found = await findSources(files, { ...searchOf(context, options), notice: (text) => options.onNotice?.(text) });
  // A wrong login is a mistake in the call, so it is found before any work.
  for (const mailbox of mailboxes) await mailbox.visit(options.signal, async () => {});

  const results: JobResult[] = [];
  const skipped: Skipped[] = [];
  const sealer = await openSealer(context, files, options, (line) =>
    'jobId' in line ? results.push(line) : skipped.push(line),
  );
  for (const each of found.skipped) sealer.skip(each);
  await sealer.seal(found, found.sources);
  try {
    for (const mailbox of mailboxes)
      await sealMails(sealer, mailbox, found.senderRows, options.rerunExec ? 'all' : 'owed');
  } finally {
    // Even if a server has gone away, since no later run tells of the mails that this one took.
    if (options.report !== undefined) await writeReport(options.report, sealReport(results, skipped));
  }
  if (results.length === 0 && !options.allowEmpty)
    throw new UsageError('No new PDF was found in what you named. If that is to be expected, add --allow-empty.');
  return results;
}
