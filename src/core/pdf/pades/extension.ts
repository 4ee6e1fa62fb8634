import type { Document } from '../document/document.ts';
import { dict } from '../syntax/objects.ts';

/** Before PDF 2.0, PAdES and revision 6 of encryption are Adobe's extension level 8 (ISO 32000-2 §7.12). */
const LEVEL = 8;

export function declareExtension(document: Document): void {
  if (document.version >= '2.0') return;
  const extensions = new Map(document.dict(document.catalog.get('Extensions')));
  const declared = document.number(document.dict(extensions.get('ADBE'))?.get('ExtensionLevel')) ?? 0;
  if (declared >= LEVEL) return;
  document.catalog.set('Extensions', extensions.set('ADBE', dict({ BaseVersion: '1.7', ExtensionLevel: LEVEL })));
}
