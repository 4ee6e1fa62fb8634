import { UsageError } from '../../core/errors.ts';
import { readText } from './files.ts';

type Sources<Kind extends string> = Partial<Record<`${Kind}File` | `${Kind}Env`, string | undefined>>;

export interface Credential {
  /** Undefined if the configuration names no place for it. */
  value: string | undefined;
  /** The setting to blame if it is wrong. */
  setting: string;
}

/** Reads a password, PIN or token from where `config` says. Of a file it takes the first line, without its end. */
export function readCredential<Kind extends string>(
  parent: string,
  kind: Kind,
  config: Sources<NoInfer<Kind>>,
): Credential {
  const [file, variable] = [config[`${kind}File`], config[`${kind}Env`]];
  const setting = `${parent}.${kind}${variable === undefined ? 'File' : 'Env'}`;
  if (variable !== undefined) return { setting, value: readVariable(setting, variable) };
  return { setting, value: file === undefined ? undefined : readLines(setting, file)[0] };
}

export function readLines(setting: string, path: string): string[] {
  return readText(path, `the file (${setting})`).split(/\r\n|\n|\r/);
}

export function readVariable(setting: string, name: string): string {
  const value = process.env[name];
  // The name is left out, in case it is the secret itself, written there by mistake.
  if (value === undefined) throw new UsageError(`${setting}: the variable that it names is not set.`);
  return value;
}
