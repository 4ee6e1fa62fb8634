import { createPublicKey, type KeyObject } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { ed25519Key } from '../../adapters/signers/evidence.ts';
import { filesUnder, readText, statIfThere } from '../../adapters/system/files.ts';
import { codeOf, UsageError } from '../../core/errors.ts';
import { LARGEST_EVIDENCE, NotVerified } from '../../core/evidence/verifier.ts';

const EVIDENCE = /\.evidence\.json$/i;

/** Evidence whose name another document has taken since. */
export const earlierEvidenceName = (stem: string, sha256: string): string =>
  `${stem}.earlier-${sha256.slice(0, 8)}.evidence.json`;
export const isEarlier = (name: string): boolean => /\.earlier-[\da-f]{8}$/.test(name);

export function publicKeys(key: string): KeyObject[] {
  const text = key.includes('-----BEGIN') ? key : readText(key, 'the public key');
  const blocks = text.match(/-----BEGIN PUBLIC KEY-----[^-]+-----END PUBLIC KEY-----/g) ?? [];
  const keys = blocks.flatMap((pem) => ed25519Key(() => createPublicKey(pem)) ?? []);
  if (keys.length === 0)
    throw new UsageError('--key must be an Ed25519 public key as PEM, as "chancery keys export" prints.');
  return keys;
}

export function evidenceIn(path: string): { evidence: string; name: string }[] {
  const isFolder = statIfThere(path)?.isDirectory();
  const files = isFolder ? [...filesUnder(path, EVIDENCE)] : [path];
  if (files.length === 0 && pdfsIn(path).length === 0)
    throw new UsageError(`${path} holds no file named *.evidence.json.`);
  return files.map((evidence) => ({
    evidence,
    name: relative(isFolder ? path : dirname(path), evidence).replace(EVIDENCE, ''),
  }));
}

/** None unless `path` is a folder. */
export function pdfsIn(path: string | undefined): string[] {
  return path !== undefined && statIfThere(path)?.isDirectory() ? [...filesUnder(path, /\.pdf$/i)] : [];
}

export function readEvidence(path: string): string {
  try {
    if (statSync(path).size <= LARGEST_EVIDENCE) return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new NotVerified(`The evidence cannot be read (${codeOf(error)}).`, { cause: error });
  }
  throw new NotVerified('The file is too large to be evidence.');
}

/** `given` itself or, if it is a folder, NAME.pdf in it, with the extension in any case. */
export function companion(given: string, name: string): string {
  if (!statIfThere(given)?.isDirectory()) return given;
  const plain = join(given, `${name}.pdf`);
  if (statIfThere(plain) || !statIfThere(dirname(plain))?.isDirectory()) return plain;
  const match = readdirSync(dirname(plain)).find((entry) => entry.replace(/\.pdf$/i, '.pdf') === basename(plain));
  return match ? join(dirname(plain), match) : plain;
}
