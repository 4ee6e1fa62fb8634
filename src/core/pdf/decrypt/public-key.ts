// The public-key security handler (ISO 32000-2 §7.6.5).
import { createHash } from 'node:crypto';
import { JobError } from '../../errors.ts';
import { malformed } from '../damage.ts';
import { asBytes, asDict, asNumber, type Dict, type PdfValue, type Resolve } from '../syntax/objects.ts';
import type { RecipientKey } from './candidates.ts';
import { ciphersFor } from './ciphers.ts';
import { UnsupportedEnvelope } from './content-cipher.ts';
import type { CipherFor, Scheme } from './decryption.ts';
import { METHODS, type Method, unsupported } from './dictionary.ts';
import { EnvelopedData } from './enveloped-data.ts';

/** Unlike those of the standard handler, each has recipients, and so a key, of its own. */
interface CryptFilter {
  method: Method;
  keyLength: number;
  envelopes: Buffer[];
  /** Whether the key's digest takes in that the metadata is in the clear. */
  marksClearMetadata: boolean;
}

type Filter = CryptFilter | 'Identity';

export interface PublicKeyEncryption extends Scheme<Filter> {
  filters: CryptFilter[];
  /** Such as `AES-256` or `RC4-40`. */
  cipher: string;
}

const SEED_BYTES = 20;
/** Each try is an operation with the private key. */
const MOST_RECIPIENTS = 1000;

/** Nothing if the file is not encrypted, or by another handler. */
export function readPublicKeyEncryption(trailer: Dict, resolve: Resolve): PublicKeyEncryption | undefined {
  const entries = asDict(resolve(trailer.get('Encrypt')));
  const get = (key: string, from = entries) => resolve(from?.get(key));
  const isOurs = get('Filter') === 'Adobe.PubSec' || /^adbe\.pkcs7\.s[345]$/.test(String(get('SubFilter')));
  if (!isOurs || get('Filter') === 'Standard') return undefined;
  const version = asNumber(get('V')) ?? 0;
  if (![1, 2, 4, 5].includes(version)) throw unsupported(`algorithm ${version}`);
  const hasCryptFilters = version >= 4;

  function filterOf(method: Method, from: Dict | undefined, isOfDocument: boolean): CryptFilter {
    const either = (key: string) => get(key, from) ?? get(key);
    const listed = either('Recipients');
    const stated = version === 1 ? 5 : (asNumber(either('Length')) ?? (hasCryptFilters ? 16 : 5));
    const rc4Length = Math.min(Math.max(Math.floor(stated > 32 ? stated / 8 : stated), 5), 16);
    return {
      method,
      keyLength: method === 'RC4' ? rc4Length : method === 'AES-128' ? 16 : 32,
      envelopes: [listed].flat().flatMap((envelope) => asBytes(resolve(envelope)) ?? []),
      marksClearMetadata: isOfDocument && either('EncryptMetadata') === false,
    };
  }

  // Read now: once the file is unlocked, its indirect objects are decrypted as they are read.
  const byName = new Map<PdfValue, Filter>();
  for (const [name, value] of (hasCryptFilters && asDict(get('CF'))) || []) {
    const filter = asDict(resolve(value));
    const method = METHODS[String(get('CFM', filter) ?? 'None')];
    const isOfDocument = name === get('StmF') || name === get('StrF');
    if (method) byName.set(name, method === 'Identity' ? 'Identity' : filterOf(method, filter, isOfDocument));
  }
  function named(name: PdfValue): Filter {
    const filter = name === null || name === 'Identity' ? 'Identity' : byName.get(name);
    if (!filter) throw unsupported('an unknown crypt filter');
    return filter;
  }
  const only = hasCryptFilters ? undefined : filterOf('RC4', entries, true);
  const [streams, strings] = [only ?? named(get('StmF')), only ?? named(get('StrF'))];
  const attachments = only ?? named(get('EFF') ?? get('StmF'));
  const filters = [...new Set([streams, strings, attachments, ...byName.values()])].filter((one) => one !== 'Identity');
  const { method, keyLength } = filters[0] ?? { method: 'Identity', keyLength: 0 };
  const cipher = method === 'RC4' ? `RC4-${keyLength * 8}` : method;
  const encryptMetadata = streams === 'Identity' || !streams.marksClearMetadata;
  return { streams, strings, attachments, named, hasCryptFilters, encryptMetadata, filters, cipher };
}

/** Says of each certificate whether the file may be encrypted for it. */
export function areRecipients({ filters }: PublicKeyEncryption, certificates: (Uint8Array | undefined)[]): boolean[] {
  return reading(() => {
    const envelopes = filters.flatMap(envelopesOf);
    return certificates.map((certificate) => envelopes.some((envelope) => envelope.mayBeFor(certificate)));
  });
}

/** Throws unless `keys` open the document's own filters. One that only a stream names is opened when that is read. */
export function recipientCiphers(encryption: PublicKeyEncryption, keys: RecipientKey[]): CipherFor<Filter> {
  const opened = new Map<Filter, CipherFor<Method>>();
  function open(filter: Filter) {
    const ciphers =
      opened.get(filter) ?? ciphersFor(filter === 'Identity' ? Buffer.alloc(0) : reading(() => keyOf(filter, keys)));
    opened.set(filter, ciphers);
    return ciphers;
  }
  for (const filter of [encryption.streams, encryption.strings, encryption.attachments]) open(filter);
  return (filter, owner) => open(filter)(filter === 'Identity' ? filter : filter.method, owner);
}

/** §7.6.5.3. An envelope holds the seed, and perhaps four bytes of permissions. */
function keyOf(filter: CryptFilter, keys: RecipientKey[]): Buffer {
  const envelopes = envelopesOf(filter);
  for (const envelope of envelopes) {
    for (const { key, certificate } of keys) {
      for (const content of envelope.open(key, certificate)) {
        if (content.length !== SEED_BYTES && content.length !== SEED_BYTES + 4) continue;
        const digest = createHash(filter.method === 'AES-256' ? 'sha256' : 'sha1');
        for (const part of [content.subarray(0, SEED_BYTES), ...filter.envelopes]) digest.update(part);
        if (filter.marksClearMetadata) digest.update(Buffer.alloc(4, 0xff));
        content.fill(0);
        return digest.digest().subarray(0, filter.keyLength);
      }
    }
  }
  throw new JobError('unsupported_encryption', whyLocked(envelopes.flatMap(({ labels }) => labels)));
}

function envelopesOf(filter: CryptFilter): EnvelopedData[] {
  const envelopes = filter.envelopes.map((bytes) => new EnvelopedData(bytes));
  if (envelopes.flatMap(({ labels }) => labels).length <= MOST_RECIPIENTS) return envelopes;
  const reason = `The PDF is encrypted for more than ${MOST_RECIPIENTS} certificates. Ask the sender for a copy for yours alone.`;
  throw new JobError('limit_exceeded', reason);
}

function whyLocked(labels: string[]): string {
  if (labels.length === 0)
    return 'The PDF is encrypted for a certificate, but for none with an RSA key, the only kind that Chancery can use. Ask the sender for a copy with a password.';
  const listed = [...labels.slice(0, 3), ...(labels.length > 3 ? [`${labels.length - 3} more`] : [])].join(', or ');
  return `The PDF is encrypted for a certificate (${listed}), and no key that opens it was given. Give its private key with --decrypt-key, or in the tenant's decryptKeys setting, and resubmit the document.`;
}

function reading<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof UnsupportedEnvelope) throw unsupported(`the algorithm ${error.message.slice(0, 60)}`);
    throw error instanceof RangeError ? malformed('its list of recipients cannot be read') : error;
  }
}
