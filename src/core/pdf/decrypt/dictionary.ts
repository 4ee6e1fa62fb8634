import { JobError } from '../../errors.ts';
import { malformed } from '../damage.ts';
import { asBytes, asDict, asList, asNumber, type Dict, type PdfValue, type Resolve } from '../syntax/objects.ts';

export type Method = 'Identity' | 'RC4' | 'AES-128' | 'AES-256';

/** A standard security handler's encryption dictionary (ISO 32000-2 §7.6.2 and §7.6.4.2). */
export interface Encryption {
  revision: number;
  /** Possible lengths of the file key in bytes, likeliest first. Producers misstate /Length. */
  keyLengths: number[];
  owner: Buffer;
  user: Buffer;
  ownerKey: Buffer;
  userKey: Buffer;
  permissions: number;
  /** /Perms: the permissions again, encrypted under the file key. */
  sealedPermissions: Buffer;
  documentId: Buffer;
  encryptMetadata: boolean;
  strings: Method;
  streams: Method;
  attachments: Method;
  /** The method of a crypt filter (§7.6.6). */
  named(filter: PdfValue): Method;
}

export const METHODS: Record<string, Method> = { None: 'Identity', V2: 'RC4', AESV2: 'AES-128', AESV3: 'AES-256' };

export function unsupported(what: string): JobError {
  return new JobError(
    'unsupported_encryption',
    `The PDF is encrypted with ${what}, which Chancery cannot open. Ask the sender for a copy with a password.`,
  );
}

export function readEncryption(trailer: Dict, resolve: Resolve): Encryption | undefined {
  if ((trailer.get('Encrypt') ?? null) === null) return undefined;
  const entries = asDict(resolve(trailer.get('Encrypt')));
  if (!entries) throw malformed('its encryption dictionary is missing');
  const get = (key: string) => resolve(entries.get(key));
  const bytes = (key: string) => asBytes(get(key)) ?? Buffer.alloc(0);

  if (get('Filter') !== 'Standard') throw unsupported("a vendor's own security handler");
  const version = asNumber(get('V')) ?? 0;
  const revision = asNumber(get('R'));
  const permissions = asNumber(get('P'));
  const needed = version >= 5 ? ['O', 'U', 'OE', 'UE'] : ['O', 'U'];
  if (revision === undefined || permissions === undefined || needed.some((key) => bytes(key).length === 0)) {
    throw malformed('its encryption dictionary is incomplete');
  }
  if (version > 5 || !(version === 5 ? [5, 6] : [2, 3, 4]).includes(revision)) {
    throw unsupported(`algorithm ${version}, revision ${revision}`);
  }

  // Read now: once the file is unlocked, its indirect objects are decrypted as they are read.
  const filters = new Map<PdfValue, Method | undefined>([
    [null, 'Identity'],
    ['Identity', 'Identity'],
  ]);
  const statedLengths = [asNumber(get('Length'))];
  for (const [name, value] of asDict(get('CF')) ?? []) {
    const filter = asDict(resolve(value));
    const method = METHODS[String(resolve(filter?.get('CFM')) ?? 'None')];
    // Revisions 5 and 6 have a 256-bit key, whatever the filter calls its method.
    if (name !== 'Identity') filters.set(name, method === 'AES-128' && version === 5 ? 'AES-256' : method);
    statedLengths.push(asNumber(resolve(filter?.get('Length'))));
  }
  const named = (filter: PdfValue): Method => {
    const method = filters.get(filter);
    if (!method || (method === 'AES-256' && version < 5)) throw unsupported('an unknown crypt filter');
    return method;
  };
  const methodOf = (key: string) => (version < 4 ? 'RC4' : named(get(key)));

  return {
    revision,
    keyLengths: keyLengths(version, revision, statedLengths),
    owner: bytes('O'),
    user: bytes('U'),
    ownerKey: bytes('OE'),
    userKey: bytes('UE'),
    permissions,
    sealedPermissions: bytes('Perms'),
    documentId: asBytes(resolve(asList(resolve(trailer.get('ID')))[0])) ?? Buffer.alloc(0),
    encryptMetadata: version < 4 || get('EncryptMetadata') !== false,
    strings: methodOf('StrF'),
    streams: methodOf('StmF'),
    attachments: methodOf(get('EFF') === null ? 'StmF' : 'EFF'),
    named,
  };
}

function keyLengths(version: number, revision: number, stated: (number | undefined)[]): number[] {
  const inBytes = stated.flatMap((length) => (length === undefined ? [] : [length > 32 ? length / 8 : length]));
  const standard = version === 4 ? [16] : version < 2 || revision === 2 ? [5] : [];
  const lengths = [...standard, ...inBytes, 16, 5];
  return [...new Set(lengths.filter((length) => Number.isInteger(length) && length >= 5 && length <= 16))];
}
