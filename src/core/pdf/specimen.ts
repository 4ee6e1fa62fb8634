import { Document } from './document/document.ts';
import { setOnlyPage } from './document/one-page.ts';
import { save } from './document/save.ts';
import { protect } from './encrypt/protect.ts';
import { dict } from './syntax/objects.ts';

/** An encrypted page that says what it is. `mark` is letters and digits, and can be searched for in the plaintext. */
export function makeSpecimen({ mark, password }: { mark: string; password: string }): Uint8Array {
  const document = new Document();
  const font = dict({ Type: 'Font', Subtype: 'Type1', BaseFont: 'Helvetica' });
  const content = `BT /F1 12 Tf 56 780 Td (A synthetic document for a drill: ${mark}) Tj ET`;
  setOnlyPage(document, [595, 842], dict({ Font: dict({ F1: font }) }), content);
  return save(document, protect(document, password));
}
