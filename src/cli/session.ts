import { constants } from 'node:os';
import { type Command, Option } from 'commander';
import { NoInstallation } from '../core/errors.ts';
import type { Chancery } from '../index.ts';
import { printJson, STATUS, say } from './terminal.ts';

export interface GlobalFlags {
  data?: string;
  config?: string;
  tenant?: string;
  /** No flag: the program sets it for the commands that may make an installation. */
  create?: boolean;
  json?: boolean;
}

/** A command's flags without those that only the command reads, as options for the library. */
export function ownFlags<Flags extends GlobalFlags>(flags: Flags) {
  const { data, config, tenant, create, json, ...own } = flags;
  return own;
}

export async function withChancery<T>(
  { data, config, tenant, create = false }: GlobalFlags,
  use: (chancery: Chancery) => Promise<T>,
): Promise<T> {
  const { open } = await import('../index.ts');
  const options = { data, config, settings: { tenant } };
  const chancery = await open({ ...options, create: false }).catch(async (error) => {
    if (!create || !(error instanceof NoInstallation)) throw error;
    const made = await open(options);
    say(`Made a new installation in ${error.place}.`);
    return made;
  });
  try {
    if (tenant !== undefined) await warnOfUnknownTenant(chancery, tenant, { data, config });
    return await use(chancery);
  } finally {
    await chancery.close();
  }
}

/** A command's action, which gets the open installation, the flags, and then the arguments. */
export function opened<Flags>(use: (chancery: Chancery, flags: GlobalFlags & Flags, ...args: string[]) => unknown) {
  return async function (this: Command): Promise<void> {
    const flags = this.optsWithGlobals<GlobalFlags & Flags>();
    await withChancery(flags, async (chancery) => use(chancery, flags, ...this.args));
  };
}

/** It is given once for each file, and reaches the library as `decryptKeys`. */
function decryptKeyOption(): Option {
  const option = new Option(
    '--decrypt-key <file>',
    'PKCS#12 or PEM, for PDFs that are encrypted for a certificate; can be repeated',
  );
  option.attributeName = () => 'decryptKeys';
  return option.argParser((one, all: string[] = []) => [...all, one]);
}

export function withPasswords(command: Command): Command {
  return command
    .option('--password-file <file>', 'candidate passwords, one a line')
    .option('--password-env <name>', 'the environment variable that holds a password')
    .addOption(decryptKeyOption());
}

/** A tenant needs no registering, so a mistyped one would look like one with nothing to do. */
async function warnOfUnknownTenant(
  { jobs }: Chancery,
  tenant: string,
  place: Pick<GlobalFlags, 'data' | 'config'>,
): Promise<void> {
  const { settings } = (await import('../adapters/config.ts')).loadConfig(place);
  if (tenant === settings.tenant || Object.hasOwn(settings.tenants, tenant)) return;
  for await (const _ of jobs.list()) return;
  say(
    `Warning: the tenant "${tenant}" has no job and is not in the settings. Check --tenant: this command applies to "${tenant}" alone.`,
  );
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;

/** Turns the signals that would end the process into an abort, so that `work` can purge first. A second one changes nothing. */
export async function interruptibly(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const controller = new AbortController();
  const interrupt = (name: (typeof SIGNALS)[number]) => controller.abort(name);
  for (const name of SIGNALS) process.on(name, interrupt);
  try {
    await work(controller.signal);
  } catch (error) {
    const name = SIGNALS.find((name) => name === controller.signal.reason);
    if (!name) throw error;
    say(`Stopped by ${name}. Run the same command to go on.`);
    process.exitCode ||= 128 + constants.signals[name];
  } finally {
    for (const name of SIGNALS) process.off(name, interrupt);
  }
}

/** Gives `make` the command's own flags. Prints its report, as JSON or by `describe`, and sets the exit status from it. */
export function reporting<Report>(
  command: Command,
  make: (chancery: Chancery, options: { signal: AbortSignal }) => Promise<Report>,
  describe: (report: Report) => void,
  statusOf: (report: Report) => number = () => STATUS.ok,
): Promise<void> {
  const flags = command.optsWithGlobals<GlobalFlags>();
  return interruptibly(async (signal) => {
    const report = await withChancery(flags, (chancery) => make(chancery, { ...ownFlags(flags), signal }));
    (flags.json ? printJson : describe)(report);
    process.exitCode = statusOf(report);
  });
}
