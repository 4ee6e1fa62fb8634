import { Command, Option } from 'commander';
import { VERSION } from '../adapters/system/version.ts';
import { STATES } from '../core/states.ts';
import { addAlerts } from './usage/alerts.ts';
import { addAudit } from './usage/audit.ts';
import { addBackup } from './usage/backup.ts';
import { addFleet } from './usage/fleet.ts';
import { addOperations } from './usage/operations.ts';
import { withPasswords } from './usage/passwords.ts';
import { addRetention } from './usage/retention.ts';
import { addService } from './usage/service.ts';

// Each command's code is imported when it runs, so that --help loads nothing else.
const commands = {
  seal: () => import('./commands/seal.ts'),
  packet: () => import('./commands/packet.ts'),
  templates: () => import('./commands/templates.ts'),
  verify: () => import('./commands/verify.ts'),
  jobs: () => import('./commands/jobs.ts'),
  installation: () => import('./commands/installation.ts'),
};

/** The commands that may be an installation's first. Any other says that there is none, and makes nothing. */
const FIRST_COMMANDS = [
  'seal',
  'packet',
  'templates add',
  'templates preview',
  'tokens create',
  'webhooks add',
  'webhooks secret',
  'retention policies add',
  'retention layers add',
  'keys export',
  'keys certificate',
  'capacity',
  'canary',
  'drill',
  'override',
];

const pathOf = (command: Command): string =>
  command.parent?.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();

export function program(): Command {
  const chancery = new Command('chancery')
    .description('Decrypts, assembles and signs sensitive PDFs, and leaves no readable copy behind.')
    .version(VERSION)
    .option('--data <dir>', "the data directory (default: $CHANCERY_DATA, or the platform's)")
    .option('--config <file>', 'the configuration file (default: config.json in the data directory)')
    .option('--tenant <name>', 'whose jobs, templates and tokens (default: default)')
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('(add --help for usage)')
    .exitOverride()
    .hook('preAction', (_, command) => void command.setOptionValue('create', FIRST_COMMANDS.includes(pathOf(command))))
    .addHelpText(
      'after',
      '\nExit status: 0 done, 1 something rejected or not verified, 2 wrong usage, 3 a cleanup incident.',
    );
  addSeal(chancery);
  addPacket(chancery);
  addVerify(chancery);
  addTemplates(chancery.command('templates').description('the brands that packets wear'));
  addJobs(chancery.command('jobs').description('look at jobs, and act on them'));
  addService(chancery);
  addFleet(chancery);
  addAudit(chancery.command('audit').description('the audit log'));
  addRetention(chancery.command('retention').description('how long things are kept, and their deletion'));
  addAlerts(chancery);
  addBackup(chancery);
  addOperations(chancery);
  addInstallation(chancery);
  return chancery;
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
    .option('--embed', 'also put a PAdES signature in the result')
    .option('--signer <name>', 'with --embed: one of the configured signers')
    .option('--level <level>', 'with --embed: B-B, B-T, B-LT or B-LTA')
    .option('--visible', 'with --embed: show the signature on the last page')
    .option('--certify', 'with --embed: allow only form filling and signing afterwards')
    .option('--retention <policy>', 'how long new jobs are kept (default: default)')
    .option('--json', 'print one line of JSON a document')
    .action(async (inputs, _, command) => (await commands.seal()).seal(inputs, command.optsWithGlobals()));
}

function addPacket(chancery: Command): void {
  withPasswords(chancery.command('packet'))
    .description('merge or split PDFs, brand them, and sign them')
    .argument('<packet...>', 'JSON files, one a packet')
    .option('--out <dir>', 'export the signed PDFs, in a subfolder a packet if there are several')
    .option('--evidence <dir>', 'write NAME.evidence.json for NAME.json')
    .option('--json', 'print one line of JSON a packet')
    .action(async (files, _, command) => (await commands.packet()).packet(files, command.optsWithGlobals()));
}

function addTemplates(templates: Command): void {
  templates
    .command('add')
    .description('add a version of a template; it can never change')
    .argument('<file>', "the template's JSON")
    .option('--json', 'print JSON')
    .action(async (file, _, command) => (await commands.templates()).add(file, command.optsWithGlobals()));
  templates
    .command('list')
    .description('list every version, with its owner and review date')
    .option('--json', 'print one line of JSON a version')
    .action(async (_, command) => (await commands.templates()).list(command.optsWithGlobals()));
  templates
    .command('preview')
    .description('draw a template on empty pages')
    .argument('<template>', 'NAME@VERSION, or a JSON file that need not be added')
    .option('--out <file>', 'the PDF to write', 'preview.pdf')
    .option('--field <name=value>', 'a value for a placeholder; can be repeated', (pair, pairs: string[] = []) => [
      ...pairs,
      pair,
    ])
    .action(async (template, _, command) => (await commands.templates()).preview(template, command.optsWithGlobals()));
}

function addVerify(chancery: Command): void {
  withPasswords(chancery.command('verify'))
    .description('check evidence against a public key, or the signatures in a PDF; needs no data directory')
    .argument('<file...>', 'evidence files, receipts or signed PDFs, or folders of them')
    .option('--key <file>', 'for evidence: the public key, from "chancery keys export"')
    .option('--trust <file>', 'for PDFs: the certificates to trust, as from "chancery keys certificate"')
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
  const oneJob = (name: 'show' | 'redrive' | 'reject' | 'evidence' | 'receipt', description: string) =>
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
  oneJob('receipt', "print a job's evidence and events, with their proofs").option(
    '--pdf <file>',
    'write it as a certificate of one page',
  );
}

function addInstallation(chancery: Command): void {
  const add = (
    group: Command,
    name: string,
    description: string,
    action: Exclude<keyof Awaited<ReturnType<typeof commands.installation>>, 'attest'>,
  ) =>
    group
      .command(name)
      .description(description)
      .action(async (_, command) => (await commands.installation())[action](command.optsWithGlobals()));
  const keys = chancery.command('keys').description('the signing keys');
  add(keys, 'export', 'print the public keys of the evidence as PEM, the current one first', 'exportKey');
  add(keys, 'certificate', "print the built-in PDF signer's certificates as PEM", 'exportCertificate');
  const rotate = keys.command('rotate').description('replace keys');
  add(rotate, 'signing', 'replace the signing keys; what they signed stays verifiable', 'rotateSigning');
  add(rotate, 'master', 'replace the master key, while the service runs', 'rotateMaster');
  const quarantine = chancery.command('quarantine').description('purges that failed, and stopped the work');
  add(quarantine, 'list', 'try the purges again, and list the incidents', 'listIncidents');
  add(quarantine, 'release', 'admit work again, once the plaintext is gone', 'releaseQuarantine');
  quarantine
    .command('attest')
    .description("record that a lost host's storage is gone, so that its jobs can end")
    .argument('<host>', 'its id, from "quarantine list"')
    .action(async (host, _, command) => (await commands.installation()).attest(host, command.optsWithGlobals()));
}
