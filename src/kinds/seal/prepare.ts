import { type Fingerprint, type Input, withInput, withVaulted } from '../../adapters/threads/input.ts';
import { type Destination, outputTo } from '../../adapters/threads/output.ts';
import { malformed } from '../../core/pdf/damage.ts';
import { openPdf } from '../../core/pdf/decrypt/open.ts';
import { Document } from '../../core/pdf/document/document.ts';
import { writeDocument } from '../../core/pdf/document/save.ts';
import { checkPageContent } from '../../core/pdf/file/page-content.ts';
import { hasSignatures } from '../../core/pdf/signatures/fields.ts';
import type { Body } from '../../engine/signing/signed.ts';
import { type PreparedFile, prepareFile, type Signing } from '../../engine/signing/unsigned.ts';
import { builtInTypeface } from '../../features/templates/brands.ts';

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

type Embedding = { body: Body; pages: number; signing: Signing };

export async function prepareEmbedding({ body, pages, signing }: Embedding): Promise<PreparedFile> {
  const { object, offset, length } = body;
  withVaulted(object, offset, length, (source) => checkPageContent(openPdf(source, []).reader));
  return prepareFile(object, { name: 'result.pdf', pages, offset, length }, signing, await builtInTypeface());
}
