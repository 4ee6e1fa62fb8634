import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import leven from 'leven';
import { UsageError } from '../core/errors.ts';
import { mistakeOf, parseJson } from '../core/json.ts';
import { PATH_SETTING, type Settings, type SettingsInput, settingsSchema } from '../core/settings/settings.ts';
import { readJson } from './system/files.ts';

export interface ConfigOptions {
  /** The data directory. Default: `CHANCERY_DATA`, or else the platform's. */
  data?: string | undefined;
  /** The configuration file. Default: `CHANCERY_CONFIG`, or else `config.json` in the data directory, if there. */
  config?: string | undefined;
  /** These outrank the environment, which outranks the file. */
  settings?: SettingsInput | undefined;
}

export interface Config {
  data: string;
  settings: Settings;
}

interface Layer {
  values: Record<string, unknown>;
  /** Relative paths start here. */
  base: string;
  describe(setting: string): string;
}

const NAMES = Object.keys(settingsSchema.shape);
/** An object, or a list of strings. A bracket alone may start an IPv6 address. */
const JSON_START = /^(\{|\[\s*["\]])/;
const variableOf = (setting: string) => `CHANCERY_${setting.replace(/[A-Z]/g, '_$&').toUpperCase()}`;

export function loadConfig(options: ConfigOptions, env = process.env): Config {
  if (options.data === '') throw new UsageError('The data directory (--data) has an empty name.');
  const data = resolve(options.data ?? (env.CHANCERY_DATA || defaultDataDirectory()));
  const named = options.config ?? (env.CHANCERY_CONFIG || undefined);
  const file = named ?? join(data, 'config.json');
  const layers = [
    ...(named !== undefined || existsSync(file) ? [fileLayer(file)] : []),
    environmentLayer(env),
    { values: options.settings ?? {}, base: '.', describe: (setting: string) => setting },
  ];
  return { data, settings: settingsSchema.parse(Object.assign({}, ...layers.map(checked))) };
}

/** The settings that need no data directory and no file. */
export function environmentSettings(): Settings {
  return settingsSchema.parse(checked(environmentLayer(process.env)));
}

function fileLayer(file: string): Layer {
  const values = readJson(file, 'the configuration file');
  if (typeof values !== 'object' || values === null || Array.isArray(values)) {
    throw new UsageError(`The configuration file ${file} must hold one JSON object.`);
  }
  return { values: { ...values }, base: dirname(file), describe: (setting) => `${setting} in ${file}` };
}

function environmentLayer(env: NodeJS.ProcessEnv): Layer {
  // Other CHANCERY_ variables may be the user's own, so only a near miss counts as a mistake.
  const known = ['data', 'config', ...NAMES].map(variableOf);
  for (const variable of Object.keys(env).filter((name) => !known.includes(name))) {
    const meant = known.find((name) => leven(name, variable, { maxDistance: 3 }) <= (name.length > 16 ? 2 : 1));
    if (meant) throw new UsageError(`${variable} is not a setting. Did you mean ${meant}?`);
  }
  const read = (variable: string, text = env[variable]) =>
    text && JSON_START.test(text) ? parseJson(text, variable) : text || undefined;
  const values = Object.fromEntries(NAMES.map((name) => [name, read(variableOf(name))]));
  return { values, base: '.', describe: (setting) => `${variableOf(setting.replace(/[.[].*/, ''))} (${setting})` };
}

function checked({ values, base, describe }: Layer): Record<string, unknown> {
  const given = Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined));
  for (const name of Object.keys(given).filter((name) => !NAMES.includes(name))) {
    const meant = NAMES.find((known) => leven(known.toLowerCase(), name.toLowerCase()) <= 2);
    throw new UsageError(`${describe(name)} is not a setting.${meant ? ` Did you mean ${meant}?` : ''}`);
  }
  const [issue] = settingsSchema.safeParse(given).error?.issues ?? [];
  if (issue) throw new UsageError(`${describe(mistakeOf(issue).path)}: ${issue.message}.`);
  return withAbsolutePaths(given, base);
}

function withAbsolutePaths(values: object, base: string): Record<string, unknown> {
  const entries = Object.entries(values).map(([name, value]) => {
    if (typeof value === 'string') return [name, PATH_SETTING.test(name) ? resolve(base, value) : value];
    if (Array.isArray(value) && PATH_SETTING.test(name)) return [name, value.map((path) => resolve(base, path))];
    const within = (one: unknown) => (one?.constructor === Object ? withAbsolutePaths(one, base) : one);
    return [name, Array.isArray(value) ? value.map(within) : within(value)];
  });
  return Object.fromEntries(entries);
}

function defaultDataDirectory(): string {
  const { platform, env } = process;
  if (platform === 'darwin') return join(homedir(), 'Library', 'Application Support', 'chancery');
  if (platform === 'win32') return join(env.LOCALAPPDATA || join(homedir(), 'AppData', 'Local'), 'chancery', 'Data');
  return join(env.XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'chancery');
}
