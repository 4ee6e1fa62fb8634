import { createPublicKey, type KeyObject } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import pMap from 'p-map';
import { environmentSettings } from '../config/load.ts';
import { chooseEngines, type Engines } from '../decryptors/choose.ts';
import type { Decryptor } from '../decryptors/custom.ts';
import type { Statement } from '../evidence/statement.ts';
import { NotVerified, verifyEvidence } from '../evidence/verifier.ts';
import { type Document, findDocuments } from '../inputs/documents.ts';
import { ed25519Key } from '../keys/signer.ts';
import { codeOf, messageOf, UsageError } from '../lifecycle/errors.ts';
import { Pool } from '../pool/pool.ts';
import { withPasswords } from '../secrets/borrow.ts';
import { type PasswordOptions, type SecretSource, secretSources } from '../secrets/sources.ts';
import { filesUnder, readText, statIfThere } from '../system/files.ts';

export interface VerifyOptions extends PasswordOptions {
  /** One or more public keys as PEM, or the path of a file that holds them. */
  key: string;
  /** The result to check against the evidence, or a folder laid out as `--out` is. */
  file?: string;
  /** The encrypted original to derive the result from again, or a folder or CSV list of them. */
  input?: string;
  /** Needed with `input` if the evidence names your own decryptor. */
  decryptor?: Decryptor;
  signal?: AbortSignal;
}

export interface Verification {
  evidence: string;
  verified: boolean;
  reason: string | null;
  /** What was signed. Null unless the signature is good. */
  statement: Statement | null;
}

interface Checker {
  options: VerifyOptions;
  keys: KeyObject[];
  pool: Pool;
  engines: Engines;
  secrets: SecretSource[];
  /** The documents of a list given as `input`, by name. */
  listed: Map<string, Document> | undefined;
  signal: AbortSignal;
}

type Original = Pick<Document, 'file' | 'secrets'>;

const EVIDENCE = /\.evidence\.json$/i;
const LARGEST_EVIDENCE = 16 * 2 ** 20;

/** Verifies evidence files, and those in folders. It needs no data directory, and writes nothing. */
export async function verify(paths: string | readonly string[], options: VerifyOptions): Promise<Verification[]> {
  const keys = publicKeys(options.key);
  const secrets = secretSources(options);
  const files = [paths].flat().flatMap(evidenceIn);
  const list = /\.csv$/i.test(options.input ?? '') ? options.input : undefined;
  const listed =
    list === undefined ? list : new Map(findDocuments([list], { named: true }).map((found) => [found.name, found]));
  const settings = environmentSettings();
  const pool = new Pool(settings);
  try {
    const engines = await chooseEngines(pool, options.decryptor ?? 'builtin', settings.outputFormat);
    const checker = {
      options,
      keys,
      pool,
      engines,
      secrets,
      listed,
      signal: options.signal ?? new AbortController().signal,
    };
    return await pMap(files, (file) => check(checker, file), { concurrency: Math.min(2 * settings.threads, 8) });
  } finally {
    await pool.close();
  }
}

async function check(checker: Checker, { evidence, name }: { evidence: string; name: string }): Promise<Verification> {
  const { file, input } = checker.options;
  let statement: Statement | null = null;
  try {
    statement = verifyEvidence(readEvidence(evidence), checker.keys);
    if (file !== undefined) await checkResult(checker, statement, companion(file, name));
    if (input !== undefined) await checkOriginal(checker, statement, original(checker, input, name));
    return { evidence, verified: true, reason: null, statement };
  } catch (error) {
    checker.signal.throwIfAborted();
    return { evidence, verified: false, reason: messageOf(error), statement };
  }
}

async function checkResult(checker: Checker, { subject }: Statement, path: string): Promise<void> {
  const { sha256 } = await fingerprint(checker, path);
  if (!subject.some(({ digest }) => digest.sha256 === sha256))
    throw new NotVerified(`${path} is not the result that was signed.`);
}

function original({ listed }: Checker, input: string, name: string): Original {
  if (!listed) return { file: companion(input, name), secrets: [] };
  const document = listed.get(name);
  if (!document) throw new NotVerified(`${input} does not list ${name}.pdf.`);
  return document;
}

async function checkOriginal(
  checker: Checker,
  { subject, predicate }: Statement,
  { file, secrets }: Original,
): Promise<void> {
  const { engines, signal } = checker;
  const input = { path: resolve(file), ...(await fingerprint(checker, file)) };
  if (input.sha256 !== predicate.inputs[0].digest.sha256)
    throw new NotVerified(`${file} is not the original that was sealed.`);
  const engine = await engines.reproducing(predicate.decryptor);
  const result = await withPasswords([...secrets, ...checker.secrets], { file: input.path, signal }, (passwords) =>
    engine.decrypt({ input, passwords, destination: { descriptors: [] }, signal }),
  );
  if (result.sha256 !== subject[0].digest.sha256) {
    const { name, outputFormat } = predicate.decryptor;
    throw new NotVerified(
      `Decrypting ${file} gives another result than was signed. It was made by ${name} ${outputFormat}.`,
    );
  }
}

function fingerprint({ pool, signal }: Checker, path: string) {
  return pool.run('fingerprint', { path, maxSize: Number.POSITIVE_INFINITY }, { signal }).catch((error) => {
    throw new NotVerified(`${path}: ${messageOf(error)}`);
  });
}

function publicKeys(key: string): KeyObject[] {
  const text = key.includes('-----BEGIN') ? key : readText(key, 'the public key');
  const blocks = text.match(/-----BEGIN PUBLIC KEY-----[^-]+-----END PUBLIC KEY-----/g) ?? [];
  const keys = blocks.flatMap((pem) => ed25519Key(() => createPublicKey(pem)) ?? []);
  if (keys.length === 0)
    throw new UsageError('--key must be an Ed25519 public key as PEM, as "chancery keys export" prints.');
  return keys;
}

function evidenceIn(path: string): { evidence: string; name: string }[] {
  const isFolder = statIfThere(path)?.isDirectory();
  const files = isFolder ? [...filesUnder(path, EVIDENCE)] : [path];
  if (files.length === 0) throw new UsageError(`${path} holds no file named *.evidence.json.`);
  return files.map((evidence) => ({
    evidence,
    name: relative(isFolder ? path : dirname(path), evidence).replace(EVIDENCE, ''),
  }));
}

function readEvidence(path: string): string {
  try {
    if (statSync(path).size <= LARGEST_EVIDENCE) return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new NotVerified(`The evidence cannot be read (${codeOf(error)}).`);
  }
  throw new NotVerified('The file is too large to be evidence.');
}

/** `given` itself or, if it is a folder, NAME.pdf in it, with the extension in any case. */
function companion(given: string, name: string): string {
  if (!statIfThere(given)?.isDirectory()) return given;
  const plain = join(given, `${name}.pdf`);
  if (statIfThere(plain) || !statIfThere(dirname(plain))) return plain;
  const match = readdirSync(dirname(plain)).find((entry) => entry.replace(/\.pdf$/i, '.pdf') === basename(plain));
  return match ? join(dirname(plain), match) : plain;
}
