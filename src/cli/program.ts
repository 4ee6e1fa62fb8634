import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { STATES } from '../lifecycle/states.ts';

// Each command's code is imported when it runs, so that --help loads nothing else.
const commands = {
  seal: () => import('./commands/seal.ts'),
  verify: () => import('./commands/verify.ts'),
  jobs: () => import('./commands/jobs.ts'),
  installation: () => import('./commands/installation.ts'),
};

export function program(): Command {
  const { version } = createRequire(import.meta.url)('../../package.json');
  const chancery = new Command('chancery')
    .description('Decrypts and signs sensitive PDFs, and leaves no readable copy behind.')
    .version(version)
    .option('--data <dir>', "the data directory (default: $CHANCERY_DATA, or the platform's)")
    .option('--config <file>', 'the configuration file (default: config.json in the data directory)')
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('(add --help for usage)')
    .exitOverride()
    .addHelpText(
      'after',
      '\nExit status: 0 done, 1 something rejected or not verified, 2 wrong usage, 3 a cleanup incident.',
    );
  addSeal(chancery);
  addVerify(chancery);
  addJobs(chancery.command('jobs').description('look at jobs, and act on them'));
  addInstallation(chancery);
  return chancery;
}

function withPasswords(command: Command): Command {
  return command
    .option('--password-file <file>', 'candidate passwords, one a line')
    .option('--password-env <name>', 'the environment variable that holds a password');
}

function addSeal(chancery: Command): void {
  withPasswords(chancery.command('seal'))
    .description('decrypt each PDF, and attest the result with a signature')
    .argument('<input...>', 'PDFs, folders, or a .csv with the columns file[,password][,id]')
    .option('--evidence <dir>', 'write NAME.evidence.json for NAME.pdf')
    .option('--out <dir>', 'also export the decrypted NAME.pdf')
    .option('--exec <command>', 'run for each document before it is signed; $CHANCERY_FILE is the plaintext')
    .option('--rerun-exec', 'run --exec for documents that are sealed already, too')
    .addOption(
      new Option('--workspace <kind>', 'where plaintext is held (default: memory; disk with --exec)').choices([
        'memory',
        'disk',
      ]),
    )
    .addOption(new Option('--decryptor <name>', 'what decrypts (default: builtin)').choices(['builtin', 'qpdf']))
    .option('--json', 'print one line of JSON a document')
    .action(async (inputs, _, command) => (await commands.seal()).seal(inputs, command.optsWithGlobals()));
}

function addVerify(chancery: Command): void {
  withPasswords(chancery.command('verify'))
    .description('check evidence against a public key; needs no data directory')
    .argument('<evidence...>', 'evidence files, or folders of them')
    .requiredOption('--key <file>', 'the public key, from "chancery keys export"')
    .option('--file <path>', 'the result that the evidence should attest, or a folder of them')
    .option('--input <path>', 'the encrypted original to derive the result from again, or a folder or list of them')
    .option('--json', 'print one line of JSON a file')
    .action(async (paths, options) => (await commands.verify()).verifyCommand(paths, options));
}

function addJobs(jobs: Command): void {
  jobs
    .command('list')
    .description('list jobs, oldest first')
    .addOption(new Option('--state <state>', 'only jobs in this state').choices(STATES))
    .addOption(new Option('--csv', 'print a report for a spreadsheet').conflicts('json'))
    .option('--json', 'print one line of JSON a job')
    .action(async (_, command) => (await commands.jobs()).list(command.optsWithGlobals()));
  const oneJob = (name: 'show' | 'redrive' | 'reject' | 'evidence', description: string) =>
    jobs
      .command(name)
      .description(description)
      .argument('[job]', 'a job id, a business key, or an input file')
      .option('--key <key>', 'look the job up by its business key only')
      .option('--file <file>', 'look the job up by its input file only')
      .option('--json', 'print JSON')
      .action(async (job, _, command) => (await commands.jobs())[name](job, command.optsWithGlobals()));
  oneJob('show', "show a job's state, attempts and events");
  oneJob('redrive', 'queue a parked job again');
  oneJob('reject', 'end a job that is not signed').option('--reason <text>', 'recorded with the job');
  oneJob('evidence', "print a job's evidence");
}

function addInstallation(chancery: Command): void {
  const add = (
    group: Command,
    name: string,
    description: string,
    action: keyof Awaited<ReturnType<typeof commands.installation>>,
  ) =>
    group
      .command(name)
      .description(description)
      .action(async (_, command) => (await commands.installation())[action](command.optsWithGlobals()));
  add(
    chancery.command('keys').description('the signing keys'),
    'export',
    'print the evidence public key as PEM',
    'exportKey',
  );
  add(
    chancery.command('audit').description('the audit log'),
    'export',
    'print every event as a line of JSON',
    'exportAudit',
  );
  const quarantine = chancery.command('quarantine').description('purges that failed, and stopped the work');
  add(quarantine, 'list', 'try the purges again, and list the incidents', 'listIncidents');
  add(quarantine, 'release', 'admit work again, once the plaintext is gone', 'releaseQuarantine');
}
