import type { Command } from 'commander';
import { UsageError } from '../../core/errors.ts';
import type { BundleSummary, Chancery, JobRef } from '../../index.ts';
import { type GlobalFlags, interruptibly, ownFlags, withChancery, withPasswords } from '../session.ts';
import { counted, printResult, say } from '../terminal.ts';

interface Flags extends GlobalFlags {
  out: string;
  key?: string;
  file?: string;
  subject?: string;
}

type Saving = (jobs: Chancery['jobs'], ref: JobRef, out: string, options: { signal: AbortSignal }) => Promise<object>;

/** The subcommands of `jobs` that write a file. */
export function addSaving(jobs: Command): void {
  const command = (name: string, description: string, job = 'a job id, a business key, or an input file') =>
    jobs
      .command(name)
      .description(description)
      .argument('[job]', job)
      .requiredOption('--out <file>', 'the new file to write')
      .option('--key <key>', 'look the job up by its business key only')
      .option('--file <file>', 'look the job up by its input file only')
      .option('--json', 'print JSON');
  const saving = (save: Saving) => (given: string | undefined, _: unknown, command: Command) => {
    const flags: Flags = command.optsWithGlobals();
    const { out, key, file, ...options } = ownFlags(flags);
    const ref = onlyOne([given, key && { key }, file && { file }], 'Name one job: by its id, by --key, or by --file.');
    return interruptibly(async (signal) => {
      const saved = await withChancery(flags, ({ jobs }) => save(jobs, ref, out, { ...options, signal }));
      printResult(flags, { file: out, ...saved }, out);
    });
  };

  command('original', 'write a kept or uploaded original, as it arrived')
    .option('--document <id>', "which of a packet's documents")
    .action(saving((jobs, ...rest) => jobs.original(...rest)));
  withPasswords(command('result', "write a seal's PDF, deriving it from the kept original if need be"))
    .option('--secret <name>', 'the configured secret that holds the password')
    .action(saving((jobs, ...rest) => jobs.result(...rest)));
  command('bundle', 'write one zip for an auditor', 'a job id, a business key, an input file, or a subject')
    .option('--subject <subject>', 'all the jobs about this person or contract')
    .action((given, _, command) => bundle(given, command.optsWithGlobals()));
}

function onlyOne<Ref>(ways: (Ref | '' | undefined)[], advice: string): Ref {
  const [ref, ...others] = ways.filter((way) => way !== undefined);
  if (!ref || others.length > 0) throw new UsageError(advice);
  return ref;
}

function bundle(given: string | undefined, flags: Flags): Promise<void> {
  const { out, key, file, subject } = flags;
  const ways = [given, key && { key }, file && { file }, subject && { subject }];
  const ref = onlyOne(ways, 'Name one job or subject: as the argument, or by --key, --file or --subject.');
  return interruptibly(async (signal) => {
    const summary = await withChancery(flags, ({ jobs }) => jobs.bundle(ref, out, { signal }));
    printResult(
      flags,
      { file: out, ...summary },
      `${out}: ${counted(summary.jobs.length, 'job')}`,
      ...(await describeBundle(summary)),
    );
    if (summary.jobs.some(({ originals, results }) => [...originals, ...results].some(({ member }) => member)))
      say('The zip holds documents and is not encrypted. Retention does not delete it.');
  });
}

export async function describeBundle({ jobs }: BundleSummary): Promise<string[]> {
  const { remarksOn } = await import('../../features/audit/bundle/contents.ts');
  return jobs.map((job) => `    ${[`${job.folder}: job ${job.id}.`, ...remarksOn(job)].join(' ')}`);
}
