import { hash } from 'node:crypto';
import { Recent } from '../../recent.ts';
import { type Document, Stream } from '../document/document.ts';
import { claimsOf } from '../metadata/xmp.ts';
import { dict } from '../syntax/objects.ts';

/** The latest version that any of them needs. The catalog may name a later one than the header. */
export function versionFor(documents: Document[]): string {
  const versions = documents
    .flatMap((document) => [document.version, document.resolve(document.catalog.get('Version'))])
    .filter((version) => typeof version === 'string' && /^[12]\.\d$/.test(version));
  return Math.max(1.7, ...new Set(versions.map(Number))).toFixed(1);
}

/** By digest. A document's claims are asked for more than once, and many packets hold the same document. */
const known = new Recent<ReturnType<typeof claimsOf>>(256);

/** Parsing XML costs more than the rest of a small merge. Only UTF-16, which has zero bytes, can hide these words. */
export function claimsIn(xmp: Buffer | undefined): ReturnType<typeof claimsOf> {
  if (!xmp || !((xmp.includes('/ns/id/') && xmp.includes('part')) || xmp.includes(0))) return {};
  return known.recall(hash('sha256', xmp), () => claimsOf(xmp));
}

export function setXmp(document: Document, xmp: Buffer): void {
  document.catalog.set('Metadata', document.add(new Stream(dict({ Type: 'Metadata', Subtype: 'XML' }), xmp)));
}
