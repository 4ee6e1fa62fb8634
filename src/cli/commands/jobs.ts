import { writeFile } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import type { ListedJob } from '../../app/history.ts';
import { codeOf, UsageError } from '../../core/errors.ts';
import { STATES, type State } from '../../core/states.ts';
import type { Chancery, JobRef } from '../../index.ts';
import { type GlobalFlags, opened, withChancery } from '../session.ts';
import { print, printJson, printResult, say, startCsv } from '../terminal.ts';
import { addSaving } from './bundle.ts';
import { printHistory } from './history.ts';

interface Flags extends GlobalFlags {
  key?: string;
  file?: string;
  reason?: string;
  pdf?: string;
}

const COLUMNS: (keyof ListedJob)[] = [
  'id',
  'state',
  'file',
  'key',
  'errorClass',
  'reason',
  'inputSha256',
  'resultSha256',
  'keyId',
  'previousJobId',
  'acceptedAt',
  'updatedAt',
  'deadline',
  'kind',
  'reference',
  'reached',
  'withdrawnAt',
  'supersededBy',
];

type JobAction = (jobs: Chancery['jobs'], ref: JobRef, flags: Flags) => Promise<void>;

export function addJobs(jobs: Command): void {
  jobs
    .command('list')
    .description('list jobs, oldest first')
    .addOption(new Option('--state <state>', 'only jobs in this state').choices(STATES))
    .addOption(new Option('--reached <answer>', 'whether all required recipients were reached').choices(['yes', 'no']))
    .option('--subject <subject>', 'only the jobs about this person or contract')
    .option('--search <text>', 'only those with this key, part of a key, reference or address')
    .addOption(new Option('--csv', 'print a report for a spreadsheet').conflicts('json'))
    .option('--json', 'print one line of JSON a job')
    .action(opened(list));
  const oneJob = (name: string, description: string, act: JobAction) =>
    jobs
      .command(name)
      .description(description)
      .argument('[job]', 'a job id, a business key, or an input file')
      .option('--key <key>', 'look the job up by its business key only')
      .option('--file <file>', 'look the job up by its input file only')
      .option('--json', 'print JSON')
      .action((given, _, command) => {
        const flags: Flags = command.optsWithGlobals();
        const ref = refFrom(given, flags);
        return withChancery(flags, (chancery) => act(chancery.jobs, ref, flags));
      });
  oneJob('show', "show a job's state, attempts and events", show);
  oneJob('redrive', 'queue a parked job again', redrive);
  oneJob('reject', 'end a job that is not signed', reject).option('--reason <text>', 'recorded with the job');
  oneJob('withdraw', "stop a job's messages, and end its links", withdraw).requiredOption(
    '--reason <text>',
    'recorded with the job',
  );
  oneJob('evidence', "print a job's evidence", async (jobs, ref) => printJson(await jobs.evidence(ref), 2));
  oneJob('receipt', "print a job's evidence and events, with their proofs", receipt).option(
    '--pdf <file>',
    'write it as a certificate of one page',
  );
  addSaving(jobs);
}

async function list(
  { jobs }: Chancery,
  flags: GlobalFlags & { state?: State; csv?: boolean } & Partial<Record<'reached' | 'subject' | 'search', string>>,
): Promise<void> {
  const printRow = flags.csv && (await startCsv(COLUMNS));
  let isEmpty = true;
  for await (const job of jobs.list({
    state: flags.state,
    subject: flags.subject,
    search: flags.search,
    reached: flags.reached ? flags.reached === 'yes' : undefined,
  })) {
    isEmpty = false;
    const notes = [
      job.errorClass ?? (job.withdrawnAt && 'withdrawn'),
      job.reached === false && job.state === 'delivered' && 'not reached',
    ].filter(Boolean);
    const failure = notes.length > 0 ? `  (${notes.join(', ')})` : '';
    const name = job.file || (job.reference ?? [job.key ?? []].flat().join(' / '));
    if (printRow) printRow(job);
    else printResult(flags, job, `${job.id}  ${job.state.padEnd(9)}  ${job.updatedAt}  ${name}${failure}`);
  }
  if (isEmpty && flags.search)
    say('No job matches. A search finds only a whole key, a whole part of one, a whole reference or a whole address.');
}

const show: JobAction = async (jobs, ref, { json }) => (json ? printJson : printHistory)(await jobs.show(ref));

const redrive: JobAction = async (jobs, ref, flags) => {
  const job = await jobs.redrive(ref);
  const next = job.file ? ' Run its command again to finish it.' : ' If it was uploaded, a worker will retry it.';
  printResult(flags, job, `Job ${job.id} is ${job.state}.${job.state === 'accepted' ? next : ''}`);
};

const reject: JobAction = async (jobs, ref, flags) => {
  const job = await jobs.reject(ref, flags.reason);
  printResult(flags, job, `Job ${job.id} is rejected.`);
};

const withdraw: JobAction = async (jobs, ref, flags) => {
  const job = await jobs.withdraw(ref, flags.reason ?? '');
  printResult(flags, job, `Job ${job.id} is withdrawn. What was already downloaded or attached cannot be taken back.`);
  if (job.supersededBy) say(`Job ${job.supersededBy} corrects it, and this does not withdraw that one.`);
};

const receipt: JobAction = async (jobs, ref, flags) => {
  if (flags.pdf === undefined) return printJson(await jobs.receipt(ref), 2);
  await writeFile(flags.pdf, await jobs.certificate(ref), { flag: 'wx' }).catch((error) => {
    const why = codeOf(error) === 'EEXIST' ? 'it exists, and a certificate replaces nothing' : codeOf(error);
    throw new UsageError(`Cannot write ${flags.pdf} (${why}). Name a new file in a folder that exists.`, {
      cause: error,
    });
  });
  print(flags.pdf);
};

function refFrom(given: string | undefined, { key, file }: Flags): JobRef {
  const [ref, ...others] = [given, key && { key }, file && { file }].filter((way) => way !== undefined);
  if (!ref || others.length > 0) throw new UsageError('Name one job: by its id, by --key, or by --file.');
  return ref;
}
