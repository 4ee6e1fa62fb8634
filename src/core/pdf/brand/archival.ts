import { setXmp } from '../compose/identity.ts';
import type { Document } from '../document/document.ts';
import { claimsOf, withoutClaims } from '../metadata/xmp.ts';
import type { Brand } from './design.ts';

/**
 * Stamps are RGB and may be transparent. PDF/A allows that from part 2 on, under an RGB output intent
 * (ISO 19005-2 §6.2.4.3). Any other document must stop claiming it.
 */
export function dropUntrueArchivalClaim(document: Document, { logo }: Brand): void {
  const xmp = document.content(document.catalog.get('Metadata'));
  if (!xmp?.includes('pdfa/ns/id')) return;
  const isRgb = hasRgbIntent(document) && logo?.raster.components !== 4;
  if (isRgb && !claimsOf(xmp).pdfa?.startsWith('1')) return;
  setXmp(document, withoutClaims(xmp, ['pdfa']));
}

function hasRgbIntent(document: Document): boolean {
  const intents = document.dicts(document.catalog.get('OutputIntents'));
  return intents.some((intent) => document.number(document.dict(intent.get('DestOutputProfile'))?.get('N')) === 3);
}
