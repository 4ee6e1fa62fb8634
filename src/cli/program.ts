import { Command } from 'commander';
import { VERSION } from '../adapters/system/version.ts';
import { addTokens, addWebhooks } from './commands/access.ts';
import { addAlerts } from './commands/alerts.ts';
import { addAudit } from './commands/audit.ts';
import { addBackup } from './commands/backup.ts';
import { addCanary } from './commands/canary.ts';
import { addCapacity } from './commands/capacity.ts';
import { addBatches, addDeliveries, addLinks } from './commands/deliveries.ts';
import { addDrill } from './commands/drill.ts';
import { addFleet } from './commands/fleet.ts';
import { addInspect } from './commands/inspect.ts';
import { addKeys, addQuarantine } from './commands/installation.ts';
import { addJobs } from './commands/jobs.ts';
import { addPacket } from './commands/packet.ts';
import { addReconcile } from './commands/reconcile.ts';
import { addRetention } from './commands/retention.ts';
import { addSeal } from './commands/seal.ts';
import { addService } from './commands/service.ts';
import { addTemplates } from './commands/templates.ts';
import { addVerify } from './commands/verify.ts';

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

/** A command imports the library only when it runs, so that --help loads nothing else. */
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
  addInspect(chancery);
  addVerify(chancery);
  addTemplates(chancery.command('templates').description('the brands that packets wear'));
  addJobs(chancery.command('jobs').description('look at jobs, and act on them'));
  addBatches(chancery.command('batches').description('each run of a command, and each batch of uploads'));
  addDeliveries(chancery.command('deliveries').description('who has their documents, and what to do if not'));
  addLinks(chancery.command('links').description('download links'));
  addService(chancery);
  addTokens(chancery.command('tokens').description('who may call the API'));
  addWebhooks(chancery.command('webhooks').description("endpoints that are told of each job's outcome"));
  addFleet(chancery);
  addAudit(chancery.command('audit').description('the audit log'));
  addRetention(chancery.command('retention').description('how long things are kept, and their deletion'));
  addAlerts(chancery);
  addBackup(chancery);
  addReconcile(chancery);
  addCapacity(chancery);
  addCanary(chancery);
  addDrill(chancery);
  addKeys(chancery.command('keys').description('the signing keys'));
  addQuarantine(chancery.command('quarantine').description('purges that failed, and stopped the work'));
  return chancery;
}
