import { withController } from '../../core/abort.ts';
import { sleep } from '../../core/clock.ts';
import { isOutage, messageOf, UsageError } from '../../core/errors.ts';
import { isMailboxUrl } from '../../core/mailbox-url.ts';
import { Recent } from '../../core/recent.ts';
import type { Context } from '../../engine/context.ts';
import type { Mailbox } from '../../features/mailbox/mailbox.ts';
import type { SealInput } from '../files/sources.ts';
import { checkReport } from '../run/report-file.ts';
import { searchOf } from '../seal-documents.ts';
import type { WatchOptions } from '../seal-options.ts';
import { FileWatch } from './files.ts';
import { openMailboxes, sealMails } from './mails.ts';
import { GrowingReport } from './report.ts';
import { NOTHING, openSealer, type Sealer } from './sealer.ts';

type Options = WatchOptions & { signal: AbortSignal };

/** Seals what `inputs` name as it arrives. It resolves once the signal has aborted, and all plaintext is purged. */
export function watch(context: Context, inputs: readonly SealInput[], options: Options): Promise<void> {
  return withController(options.signal, async (stopper) => {
    const { signal } = stopper;
    try {
      const loops = await start(context, inputs, { ...options, signal });
      // A fault in one stops the others, and is thrown once all have ended.
      await Promise.all(loops.map((loop) => loop.catch((error) => stopper.abort(error))));
      signal.throwIfAborted();
    } catch (error) {
      if (!options.signal.aborted) throw error;
    }
  });
}

async function start(context: Context, inputs: readonly SealInput[], given: Options): Promise<Promise<void>[]> {
  const options = { ...given, askPassword: undefined };
  if ('supersedes' in options && options.supersedes !== undefined)
    throw new UsageError('--supersedes is for one document, so it cannot be used with --watch.');
  if ('rerunExec' in options && options.rerunExec)
    throw new UsageError('--rerun-exec would run your program again at each start. Use it once, without --watch.');
  const names = inputs.filter((input) => !isMailboxUrl(input));
  if (names.some((input) => typeof input !== 'string' && input.bytes))
    throw new UsageError('A file that is in memory cannot be watched. Give it to seal().');
  const mailboxes = openMailboxes(context, inputs, options);
  if (options.report !== undefined) checkReport(options.report, [...names, options.passwordFile]);
  const report = options.report === undefined ? undefined : new GrowingReport(options.report, context.clock);

  const sealer = await openSealer(context, names, options, (line) => {
    report?.add(line);
    flush();
  });
  const flush = persevering(sealer, () => report?.flush());
  await sealer.seal(NOTHING, []);
  const said = new Recent<boolean>(100);
  function notice(text: string): void {
    if (!said.get(text)) options.onNotice?.(text);
    said.set(text, true);
  }
  const files = new FileWatch(sealer, names, { ...searchOf(context, options), allowEmpty: true, notice });
  await files.start();
  for (const mailbox of mailboxes)
    await mailbox.visit(options.signal, async () => {}).catch((error) => isOutage(error) || Promise.reject(error));
  options.onReady?.();

  const { watchInterval } = context.settings;
  const followFiles = async () => {
    await flush();
    if (context.worker.quarantined) throw new UsageError(INCIDENT);
    await files.turn();
  };
  const steps = [followFiles, ...mailboxes.map((mailbox) => followMailbox(sealer, files, mailbox))];
  return steps.map(async (step) => {
    const turn = persevering(sealer, step);
    for (; !options.signal.aborted; await sleep(context.clock, watchInterval, options.signal)) await turn();
  });
}

const INCIDENT = 'A cleanup incident is open, and no work is admitted. See "chancery quarantine list".';

/** Mails that failed are read again at the start, and whenever a list or the password file has changed. */
function followMailbox(sealer: Sealer, files: FileWatch, mailbox: Mailbox): () => Promise<unknown> {
  const { clock, settings } = sealer.context;
  const read = { revision: 0, dueAt: 0 };
  let tried = 0;
  return async () => {
    const { senderRows, revision } = files;
    if (!senderRows || (revision === tried && clock.now() < read.dueAt)) return UNTRIED;
    tried = revision;
    read.dueAt = clock.now() + settings.imap.interval;
    await sealMails(sealer, mailbox, senderRows, revision === read.revision ? 'new' : 'owed');
    read.revision = revision;
    return undefined;
  };
}

/** A step that was not due says nothing of whether its trouble has passed. */
const UNTRIED = Symbol('untried');

/** What a person or time can mend does not end a watch. It is told once, and again only if it has passed and come back. */
function persevering({ options, signal }: Sealer, step: () => unknown): () => Promise<void> {
  let trouble: string | undefined;
  return async () => {
    try {
      if ((await step()) !== UNTRIED) trouble = undefined;
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof UsageError || isOutage(error))) throw error;
      if (messageOf(error) !== trouble) options.onNotice?.(`${messageOf(error)} The watch goes on, and tries again.`);
      trouble = messageOf(error);
    }
  };
}
