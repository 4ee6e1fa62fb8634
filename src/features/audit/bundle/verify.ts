import { createHash, type KeyObject, verify } from 'node:crypto';
import { type Entry, withZipFile } from '../../../adapters/system/zip-file.ts';
import { codeOf } from '../../../core/errors.ts';
import { verifyEvidenceOrReceipt } from '../../../core/evidence/receipt.ts';
import type { Statement } from '../../../core/evidence/statement.ts';
import { NotVerified, parseJson, verifyEvidence } from '../../../core/evidence/verifier.ts';
import {
  type BundledJob,
  type BundleSummary,
  CONTENTS,
  contentsSchema,
  LARGEST_RECORD,
  MOST_JOBS,
  MOST_MEMBERS,
  SIGNATURE,
  SUMS,
} from './contents.ts';

const SIGNATURE_BYTES = 64;
const LINE = /^([0-9a-f]{64}) {2}(\S+)$/;

/**
 * Checks a bundle against `keys` alone, and gives what it says of itself. Nothing is written. The signature is checked
 * first, and no document is inflated beyond its signed size, so a bomb costs no more than one record.
 */
export async function verifyBundle(path: string, keys: KeyObject[], signal: AbortSignal): Promise<BundleSummary> {
  return withZipFile(path, async (entries) => {
    const bundle = new Bundle(await listMembers(entries), signal);
    await bundle.checkSignature(keys);
    bundle.checkNames();
    const { data: contents } = contentsSchema.safeParse(parseJson(await bundle.text(CONTENTS)));
    if (!contents)
      throw new NotVerified('The signature is good, but this version of Chancery does not know the bundle.');
    for (const job of contents.jobs) await checkJob(bundle, job, keys);
    await bundle.checkRest();
    return contents;
  }).catch((error) => {
    if (error instanceof NotVerified) throw error;
    const reason = error?.syscall
      ? `The bundle cannot be read (${codeOf(error)}).`
      : 'The file is no zip, or was cut short or changed.';
    throw new NotVerified(reason, { cause: error });
  });
}

async function listMembers(entries: AsyncIterable<Entry>): Promise<Map<string, Entry>> {
  const members = new Map<string, Entry>();
  for await (const entry of entries) {
    if (members.has(entry.filename)) throw new NotVerified(`It has two members named ${entry.filename}.`);
    // A program that packs it again may add an entry for each folder.
    if (members.set(entry.filename, entry).size > MOST_MEMBERS + MOST_JOBS)
      throw new NotVerified('It has more members than a bundle can have.');
  }
  return members;
}

class Bundle {
  readonly #members: Map<string, Entry>;
  readonly #signal: AbortSignal;
  /** The signed digests, by name. */
  readonly #sums = new Map<string, string>();
  readonly #checked = new Set<string>();

  constructor(members: Map<string, Entry>, signal: AbortSignal) {
    this.#members = members;
    this.#signal = signal;
  }

  async checkSignature(keys: KeyObject[]): Promise<void> {
    if (!this.#members.has(SUMS)) throw new NotVerified(`The zip has no ${SUMS}, so it is not a whole bundle.`);
    const [sums, signature] = [await this.#read(SUMS, LARGEST_RECORD), await this.#read(SIGNATURE, SIGNATURE_BYTES)];
    if (!keys.some((key) => verify(null, sums, key, signature)))
      throw new NotVerified(`${SUMS} was changed, or was not signed with this key.`);
    for (const line of sums.toString().trimEnd().split('\n')) {
      const [, sha256, name] = LINE.exec(line) ?? [];
      if (!sha256 || !name) throw new NotVerified(`${SUMS} is no list of digests.`);
      this.#sums.set(name, sha256);
    }
  }

  checkNames(): void {
    const folders = new Set([...this.#sums.keys()].map((name) => name.replace(/[^/]*$/, '')));
    for (const [name, { directory, uncompressedSize }] of this.#members) {
      const isKnown = directory
        ? folders.has(name) && uncompressedSize === 0
        : this.#sums.has(name) || name === SUMS || name === SIGNATURE;
      if (!isKnown) throw new NotVerified(`${name} was added after the bundle was signed.`);
    }
  }

  async text(name: string): Promise<string> {
    const chunks: Uint8Array[] = [];
    await this.check(name, LARGEST_RECORD, (chunk) => chunks.push(chunk));
    return Buffer.concat(chunks).toString();
  }

  /** Gives the member's digest, which is the signed one. */
  async check(name: string, most: number, take?: (chunk: Uint8Array) => void): Promise<string> {
    const hash = createHash('sha256');
    await this.#stream(name, most, (chunk) => {
      hash.update(chunk);
      take?.(chunk);
    });
    const sha256 = hash.digest('hex');
    if (sha256 !== this.#sums.get(name)) throw new NotVerified(`${name} was changed after the bundle was signed.`);
    this.#checked.add(name);
    return sha256;
  }

  async checkRest(): Promise<void> {
    for (const name of this.#sums.keys()) if (!this.#checked.has(name)) await this.check(name, LARGEST_RECORD);
  }

  async #read(name: string, most: number): Promise<Buffer> {
    const chunks: Uint8Array[] = [];
    await this.#stream(name, most, (chunk) => chunks.push(chunk));
    return Buffer.concat(chunks);
  }

  async #stream(name: string, most: number, take: (chunk: Uint8Array) => void): Promise<void> {
    const entry = this.#members.get(name);
    if (!entry || entry.directory || entry.symlink) throw new NotVerified(`${name} is missing from the bundle.`);
    const tooLarge = () => new NotVerified(`${name} was changed: it is larger than the bundle allows.`);
    if (entry.uncompressedSize > most) throw tooLarge();
    let left = entry.uncompressedSize;
    function write(chunk: Uint8Array): void {
      left -= chunk.length;
      if (left < 0) throw tooLarge();
      take(chunk);
    }
    await entry.getData(new WritableStream({ write }), { signal: this.#signal, checkCrc32: true }).catch((error) => {
      throw new NotVerified(`${name} is damaged, or was changed after the bundle was signed.`, { cause: error });
    });
  }
}

async function checkJob(bundle: Bundle, job: BundledJob, keys: KeyObject[]): Promise<void> {
  const { id, folder } = job;
  async function checkRecord<T>(name: string, check: (text: string) => T): Promise<T> {
    const text = await bundle.text(`${folder}/${name}`);
    try {
      return check(text);
    } catch (error) {
      throw error instanceof NotVerified
        ? new NotVerified(`${folder}/${name}: ${error.message}`, { cause: error })
        : error;
    }
  }
  const { jobId, statement } = await checkRecord('receipt.json', (text) => verifyEvidenceOrReceipt(text, keys));
  const evidence =
    job.evidence === 'included' ? await checkRecord('evidence.json', (text) => verifyEvidence(text, keys)) : null;
  if (jobId !== id || JSON.stringify(evidence) !== JSON.stringify(statement))
    throw new NotVerified(`The receipt and the evidence in ${folder} are not both those of job ${id}.`);

  for (const [documents, attested] of [
    [job.originals, statement && digestsOf(statement.predicate.inputs)],
    [job.results, digestsOf(statement?.subject ?? [])],
  ] as const) {
    for (const { member, sha256, size } of documents) {
      if (member === null) continue;
      const isAttested = attested === null || attested.has(sha256) || member.startsWith(`${folder}/image`);
      if ((await bundle.check(member, size ?? 0)) !== sha256 || !isAttested)
        throw new NotVerified(`${member} is not the document that its evidence names.`);
    }
  }
}

const digestsOf = (files: Pick<Statement['subject'][number], 'digest'>[]) =>
  new Set(files.map(({ digest }) => digest.sha256));
