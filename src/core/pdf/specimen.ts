import { Document, Stream } from './document/document.ts';
import { setPages } from './document/pages.ts';
import { save } from './document/save.ts';
import { protect } from './encrypt/protect.ts';
import { dict } from './syntax/objects.ts';

/** An encrypted page that says what it is. `mark` is letters and digits, and can be searched for in the plaintext. */
export function makeSpecimen({ mark, password }: { mark: string; password: string }): Uint8Array {
  const document = new Document();
  const font = dict({ Type: 'Font', Subtype: 'Type1', BaseFont: 'Helvetica' });
  const page = dict({
    MediaBox: [0, 0, 595, 842],
    Resources: dict({ Font: dict({ F1: font }) }),
    Contents: document.add(Stream.of(`BT /F1 12 Tf 56 780 Td (A synthetic document for a drill: ${mark}) Tj ET`)),
  });
  setPages(document, [{ ref: document.add(page), dict: page }]);
  return save(document, protect(document, password));
}
