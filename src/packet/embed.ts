import { malformed } from '../pdf/damage.ts';
import { openPdf } from '../pdf/decrypt/open.ts';
import { Document } from '../pdf/document/document.ts';
import { writeDocument } from '../pdf/document/save.ts';
import { checkPageContent } from '../pdf/file/page-content.ts';
import { hasSignatures } from '../pdf/signatures/fields.ts';
import { type Fingerprint, type Input, withInput, withVaulted } from '../pool/input.ts';
import { type Destination, outputTo } from '../pool/output.ts';
import { builtInTypeface } from './brands.ts';
import type { Body } from './signed.ts';
import { type PreparedFile, prepareFile, type Signing } from './unsigned.ts';

/** Writes an unencrypted PDF anew, with a sound cross-reference. */
export function mend({ input, destination }: { input: Input; destination: Destination }): Fingerprint {
  return withInput(input, (source) => {
    const { reader } = openPdf(source, []);
    if (hasSignatures(reader)) throw malformed('its cross-reference is wrong, and mending it would undo its signature');
    const output = outputTo(destination);
    writeDocument(new Document(reader), output.write);
    return output.end();
  });
}

export async function prepareEmbedding({
  body,
  pages,
  signing,
}: {
  body: Body;
  pages: number;
  signing: Signing;
}): Promise<PreparedFile> {
  const { object, offset, length } = body;
  withVaulted(object, offset, length, (source) => checkPageContent(openPdf(source, []).reader));
  return prepareFile(object, { name: 'result.pdf', pages, offset, length }, signing, await builtInTypeface());
}
