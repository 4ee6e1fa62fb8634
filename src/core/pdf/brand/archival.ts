import { unlessDamaged } from '../damage.ts';
import { type Document, Stream } from '../document/document.ts';
import { claimsOf, withoutClaims } from '../metadata/xmp.ts';
import { dict } from '../syntax/objects.ts';
import type { Brand } from './kit.ts';

/**
 * Stamps are RGB and may be transparent. PDF/A allows that from part 2 on, under an RGB output intent
 * (ISO 19005-2 §6.2.4.3). Any other document must stop claiming it.
 */
export function dropUntrueArchivalClaim(document: Document, { logo }: Brand): void {
  const stream = document.stream(document.catalog.get('Metadata'));
  const xmp = stream && unlessDamaged(() => document.decoded(stream));
  if (!xmp?.includes('pdfa/ns/id')) return;
  const isRgb = hasRgbIntent(document) && logo?.raster.components !== 4;
  if (isRgb && !claimsOf(xmp).pdfa?.startsWith('1')) return;
  const entries = dict({ Type: 'Metadata', Subtype: 'XML' });
  document.catalog.set('Metadata', document.add(new Stream(entries, withoutClaims(xmp, ['pdfa']))));
}

function hasRgbIntent(document: Document): boolean {
  return document.list(document.catalog.get('OutputIntents')).some((intent) => {
    const profile = document.dict(document.dict(intent)?.get('DestOutputProfile'));
    return document.number(profile?.get('N')) === 3;
  });
}
