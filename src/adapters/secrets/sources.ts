import { decrypt, encrypt, random } from '../../core/encryption.ts';
import { JobError, messageOf, UsageError } from '../../core/errors.ts';
import { readText, statIfThere } from '../system/files.ts';

export interface SecretRequest {
  /** The document's absolute path. */
  file: string;
  /** The id that it was given, if any. */
  id?: string | undefined;
  signal: AbortSignal;
}

export interface Secret {
  /** Candidates. The empty password is always tried as well. */
  passwords: readonly string[];
  /** Called as soon as decryption has ended, however it ended. */
  release?(): void | Promise<void>;
}

/** Asked once an attempt, just before decryption. */
export interface SecretSource {
  fetch(request: SecretRequest): Secret | Promise<Secret>;
}

export interface PasswordOptions {
  /** Candidates for every document. */
  passwords?: readonly string[] | undefined;
  /** A file of candidates, one a line. Each is tried as it stands, and without the space around it. */
  passwordFile?: string | undefined;
  /** The name of an environment variable that holds a candidate. Child processes do not inherit it. */
  passwordEnv?: string | undefined;
  /** PKCS#12 or PEM files, for PDFs that are encrypted for a certificate. The passwords are tried as their passphrases. */
  decryptKeys?: readonly string[] | undefined;
  /** Your own source of passwords. */
  secrets?: SecretSource | undefined;
}

/** The sources that the options name. A file or variable that is missing is refused at once. */
export function secretSources({ passwords, passwordFile, passwordEnv, secrets }: PasswordOptions): SecretSource[] {
  return [
    secrets,
    passwords && heldSecrets(passwords),
    passwordEnv === undefined ? undefined : variableSecrets(passwordEnv),
    passwordFile === undefined ? undefined : fileSecrets(passwordFile),
  ].filter((source) => source !== undefined);
}

/** Space around a password may be part of it, or a slip that nobody sees. Trying both costs little. */
export const candidatesIn = (lines: string[]): string[] =>
  [...new Set([...lines, ...lines.map((line) => line.trim())])].filter(Boolean);

const HOLDING_KEY = random(32);

/** For passwords that cannot be fetched again. Between uses they are kept encrypted, out of a heap dump's plain sight. */
export function heldSecrets(passwords: readonly string[]): SecretSource {
  const box = encrypt(HOLDING_KEY, JSON.stringify(passwords), 'passwords');
  return { fetch: () => ({ passwords: JSON.parse(decrypt(HOLDING_KEY, box, 'passwords').toString()) }) };
}

function fileSecrets(path: string): SecretSource {
  const read = () => candidatesIn(readText(path, 'the password file').split(/\r\n|\n|\r/));
  const passwords = read();
  if (/^"?file"?[,;\t].*password/i.test(passwords[0] ?? '')) {
    throw new UsageError(`${path} is a list of files, not of passwords. Name it as the input, with .csv at its end.`);
  }
  return statIfThere(path)?.isFile() ? rereadSecrets(read) : heldSecrets(passwords);
}

/** For passwords that are read anew at each use. A pipe is not such a source, since it can be read only once. */
export function rereadSecrets(read: () => string[]): SecretSource {
  return {
    fetch() {
      try {
        return { passwords: read() };
      } catch (error) {
        throw new JobError('internal', messageOf(error), { cause: error });
      }
    },
  };
}

function variableSecrets(name: string): SecretSource {
  if (process.env[name] === undefined) throw new UsageError('The variable that --password-env names is not set.');
  return { fetch: () => ({ passwords: candidatesIn([process.env[name] ?? '']) }) };
}
