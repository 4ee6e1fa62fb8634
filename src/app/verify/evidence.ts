import type { KeyObject } from 'node:crypto';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import pMap from 'p-map';
import { environmentSettings } from '../../adapters/config.ts';
import { chooseDecryptors, type Decryptors } from '../../adapters/decryptors/choose.ts';
import type { Decryptor } from '../../adapters/decryptors/custom.ts';
import { openSources, withCandidates } from '../../adapters/secrets/keys.ts';
import type { PasswordOptions, SecretSource } from '../../adapters/secrets/sources.ts';
import { statIfThere } from '../../adapters/system/files.ts';
import { Pool } from '../../adapters/threads/pool.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { Standing } from '../../core/evidence/receipt.ts';
import { verifyEvidenceOrReceipt } from '../../core/evidence/receipt.ts';
import type { PacketStatement, SealStatement, Statement } from '../../core/evidence/statement.ts';
import { NotVerified } from '../../core/evidence/verifier.ts';
import { namesOf, type Only, warnOfUnknown } from '../../core/options.ts';
import type { BundleSummary } from '../../features/audit/bundle/contents.ts';
import { companion, evidenceIn, isEarlier, publicKeys, readEvidence } from '../../features/audit/files.ts';
import { verifyLog as verifyExport } from '../../features/audit/verify-export.ts';
import { Unpacker } from '../../intake/containers/unpacker.ts';
import type { Document, Unpacking } from '../../intake/files/documents.ts';
import { isList } from '../../intake/files/list.ts';
import { findPackets, type LocalPacket } from '../../intake/files/packets.ts';
import { fingerprintDocument, withDocument } from '../../intake/files/reading.ts';
import { imagePath } from '../../intake/letters.ts';
import { READING } from '../options.ts';
import { type Candidate, pdfsToCover } from './coverage.ts';
import { originalFinder } from './originals.ts';

export interface VerifyOptions extends PasswordOptions {
  /** One or more public keys as PEM, or the path of a file that holds them. */
  key: string;
  /** The result to check against the evidence, or a folder laid out as `--out` is. */
  file?: string | undefined;
  /** The encrypted original to derive the result from again, or a folder or CSV list of them. */
  input?: string | undefined;
  /** Needed with `input` if the evidence names your own decryptor. */
  decryptor?: Decryptor | undefined;
  signal?: AbortSignal | undefined;
}

const BUNDLE = /\.zip$/i;
const KNOWN = namesOf<VerifyOptions>()(...READING, 'key', 'file', 'input', 'decryptor');

/** A receipt that verifies also says whether its job had been withdrawn or superseded. */
export interface Verification extends Partial<Standing> {
  /** The evidence file, or a PDF that no evidence covers. */
  evidence: string;
  verified: boolean;
  reason: string | null;
  /** What was signed. Null unless the signature is good, and for a receipt without evidence. */
  statement: Statement | null;
  /** What a bundle that verifies says of its jobs. It has no `statement` of its own. */
  bundle?: BundleSummary;
}

interface Checker {
  options: VerifyOptions;
  keys: KeyObject[];
  pool: Pool;
  decryptors: Decryptors;
  secrets: SecretSource[];
  reading: Unpacking;
  findOriginal(name: string): Promise<Document>;
  /** The files that have been held against their evidence, by absolute path. */
  compared: Set<string>;
  signal: AbortSignal;
}

/**
 * Verifies bundles, evidence files, and those in folders, and then names each PDF in the folders that none of them covers. It
 * needs no data directory, and writes nothing.
 */
export async function verify<Options extends VerifyOptions>(
  paths: string | readonly string[],
  given: Only<Options, VerifyOptions>,
): Promise<Verification[]> {
  const options = warnOfUnknown<VerifyOptions>('verify', given, KNOWN);
  const keys = publicKeys(options.key);
  const secrets = await openSources(options);
  const files = [paths].flat().flatMap(evidenceIn);
  if ((options.file ?? options.input) !== undefined && files.some(({ evidence }) => BUNDLE.test(evidence)))
    throw new UsageError(
      'A bundle holds its own documents, so --file and --input do not apply. Unpack it to use them.',
    );
  const settings = environmentSettings();
  const pool = new Pool(settings);
  const { signal = new AbortController().signal } = options;
  const unpacker = new Unpacker(pool, tmpdir(), signal);
  const reading = { unpacker, pool, maxFileSize: Number.POSITIVE_INFINITY, secrets: () => secrets, signal };
  try {
    const decryptors = await chooseDecryptors(pool, options.decryptor ?? 'builtin', settings.outputFormat);
    const findOriginal = await originalFinder(options.input, settings, reading);
    const checker = {
      options,
      keys,
      pool,
      decryptors,
      secrets,
      reading,
      findOriginal,
      compared: new Set<string>(),
      signal,
    };
    const limit = { concurrency: Math.min(2 * settings.threads, 8) };
    const results = await pMap(files, (file) => check(checker, file), limit);
    const candidates = pdfsToCover([paths].flat(), options, results).filter(
      ({ path }) => !checker.compared.has(resolve(path)),
    );
    const uncovered = await pMap(candidates, (pdf) => checkCovered(checker, pdf), limit);
    return [...results, ...uncovered.flat()];
  } finally {
    unpacker.close();
    await pool.close();
  }
}

type LogOptions = Parameters<typeof verifyExport>[1];

/** Checks an export of the audit log against a public key. */
export function verifyLog<Options extends LogOptions>(path: string, options: Only<Options, LogOptions>) {
  return verifyExport(path, warnOfUnknown('verifyLog', options, namesOf<LogOptions>()('key', 'since')));
}

const isFile = ({ file, input }: VerifyOptions) =>
  [file, input].some((path) => path !== undefined && !isList(path) && statIfThere(path)?.isFile());

async function check(checker: Checker, { evidence, name }: { evidence: string; name: string }): Promise<Verification> {
  // In a folder, the file of that name is a later document's by now.
  const { file, input } = isEarlier(name) && !isFile(checker.options) ? ({} as VerifyOptions) : checker.options;
  let statement: Statement | null = null;
  try {
    if (BUNDLE.test(evidence)) {
      const { verifyBundle } = await import('../../features/audit/bundle/verify.ts');
      const bundle = await verifyBundle(evidence, checker.keys, checker.signal);
      return { evidence, verified: true, reason: null, statement, bundle };
    }
    const verified = verifyEvidenceOrReceipt(readEvidence(evidence), checker.keys);
    statement = verified.statement;
    if (statement === null) {
      if ((file ?? input) !== undefined)
        throw new NotVerified('The receipt is good, but has no evidence to hold a file against.');
    } else if (statement.predicateType === 'urn:chancery:packet:v1') {
      if (file !== undefined)
        for (const path of outputsIn(file, name, statement)) await checkResult(checker, statement, path);
      if (input !== undefined) await checkDocuments(checker, statement, input, name);
    } else {
      if (file !== undefined) await checkResult(checker, statement, companion(file, name));
      if (input !== undefined) await checkOriginal(checker, statement, await checker.findOriginal(name));
    }
    return { evidence, verified: true, reason: null, statement, ...verified.standing };
  } catch (error) {
    checker.signal.throwIfAborted();
    return { evidence, verified: false, reason: messageOf(error), statement };
  }
}

async function checkCovered(checker: Checker, { path, isCovered }: Candidate): Promise<Verification[]> {
  const judge = ({ sha256 }: { sha256: string }) => (isCovered(sha256) ? null : 'No evidence covers this PDF.');
  const reason = await fingerprint(checker, path).then(judge, messageOf);
  checker.signal.throwIfAborted();
  return reason === null ? [] : [{ evidence: path, verified: false, reason, statement: null }];
}

async function checkResult(checker: Checker, { subject }: Statement, path: string): Promise<void> {
  const { sha256 } = await fingerprint(checker, path);
  // A file may have been renamed, but it cannot stand under the name of another.
  const named = subject.filter(({ name }) => name === basename(path));
  if (!(named.length > 0 ? named : subject).some(({ digest }) => digest.sha256 === sha256))
    throw new NotVerified(`${path} is not the result that was signed.`);
}

/** One of a packet's files, or all of them if `given` is their folder or the one above. */
function outputsIn(given: string, name: string, { subject }: PacketStatement): string[] {
  if (!statIfThere(given)?.isDirectory()) return [given];
  const folder = statIfThere(join(given, name))?.isDirectory() ? join(given, name) : given;
  return subject.map((file) => join(folder, basename(file.name)));
}

/** `given` is the packet's JSON, a folder with NAME.json, or one of its documents. */
async function checkDocuments(
  checker: Checker,
  { predicate }: PacketStatement,
  given: string,
  name: string,
): Promise<void> {
  const path = statIfThere(given)?.isDirectory() ? join(given, `${name}.json`) : given;
  const recorded = predicate.inputs.map(({ digest }) => digest.sha256);
  if (!/\.json$/i.test(path)) {
    const images = predicate.inputs.flatMap(({ letter }) => letter?.images ?? []).map(({ digest }) => digest.sha256);
    if ([...recorded, ...images].includes((await fingerprint(checker, path)).sha256)) return;
    throw new NotVerified(`${path} is not one of the packet's documents.`);
  }
  const [{ packet, paths }] = findPackets([path], { out: undefined, named: false }) as [LocalPacket];
  const found = await Promise.all(paths.map(async (document) => (await fingerprint(checker, document)).sha256));
  if (found.join() !== recorded.join())
    throw new NotVerified(`The documents of ${path} are not those that the packet was made of.`);
  for (const [index, document] of packet.documents.entries()) {
    for (const { name, digest } of predicate.inputs[index]?.letter?.images ?? []) {
      const image = imagePath(path, document, name);
      if ((await fingerprint(checker, image)).sha256 !== digest.sha256)
        throw new NotVerified(`${image} is not the image that the letter "${document.id}" was made with.`);
    }
  }
}

async function checkOriginal(
  checker: Checker,
  { subject, predicate }: SealStatement,
  document: Document,
): Promise<void> {
  const { decryptors, reading, signal } = checker;
  const { file, path, secrets } = document;
  const found = document.containers ? await fingerprintDocument(document, reading) : await fingerprint(checker, file);
  if (found.sha256 !== predicate.inputs[0].digest.sha256)
    throw new NotVerified(`${file} is not the original that was sealed.`);
  const driver = await decryptors.reproducing(predicate.decryptor);
  const result = await withDocument(document, found, reading, (input) =>
    withCandidates(checker.pool, [...secrets, ...checker.secrets], { input, file: path, signal }, (passwords) =>
      driver.decrypt({ input, passwords, destination: { descriptors: [] }, signal }),
    ),
  );
  if (result.sha256 !== (predicate.embedded?.unsigned ?? subject[0].digest).sha256) {
    const { name, outputFormat } = predicate.decryptor;
    throw new NotVerified(
      `Decrypting ${file} gives another result than was signed. It was made by ${name} ${outputFormat}.`,
    );
  }
}

function fingerprint({ pool, signal, compared }: Checker, path: string) {
  compared.add(resolve(path));
  return pool.run('fingerprint', { path, maxSize: Number.POSITIVE_INFINITY }, { signal }).catch((error) => {
    throw new NotVerified(`${path}: ${messageOf(error)}`, { cause: error });
  });
}
