import { hash } from 'node:crypto';
import type { ValidationData } from '../../pki/authority.ts';
import { Stream } from '../document/document.ts';
import type { Source } from '../file/source.ts';
import { TOKEN_BYTES } from './cms.ts';
import { Entries } from './entries.ts';
import { addField } from './field.ts';
import { blankEntries, digestAround, type Hole, markHole } from './hole.ts';
import { openRevision } from './revision.ts';
import { surveyForm } from './survey.ts';
import { writeUpdate } from './update.ts';

// ISO 32000-2 §12.8.2.2 allows both of these updates whatever a certification says.

interface SignedPdf {
  pdf: Source;
  password?: string;
}

export interface PreparedTimestamp {
  update: Buffer;
  hole: Hole;
  /** SHA-256 of all but the hole. */
  digest: Buffer;
}

/** The update that adds to the document security store (ETSI EN 319 142-1 §5.4.2) what it does not hold yet. */
export function appendValidationData({ pdf, password, certificates, crls, ocsps }: SignedPdf & ValidationData): Buffer {
  const revision = openRevision(pdf, password);
  const store = Entries.catalogOf(revision.document).enter('DSS');
  addMissing(store, 'Certs', certificates);
  addMissing(store, 'CRLs', crls);
  addMissing(store, 'OCSPs', ocsps);
  return writeUpdate(revision);
}

function addMissing(store: Entries, key: string, items: Buffer[]): void {
  const { document } = store;
  const missing = new Map(items.map((item) => [hash('sha256', item), item]));
  for (const held of store.list(key)) {
    const item = document.content(held);
    if (item) missing.delete(hash('sha256', item));
  }
  if (missing.size > 0) store.append(key, ...[...missing.values()].map((item) => document.add(Stream.of(item))));
}

/** The update with a document timestamp (§5.4.3) that lacks only its token. */
export function prepareTimestamp({ pdf, password }: SignedPdf): PreparedTimestamp {
  const revision = openRevision(pdf, password);
  const { document } = revision;
  const entries = blankEntries(TOKEN_BYTES)
    .set('Type', 'DocTimeStamp')
    .set('Filter', 'Adobe.PPKLite')
    .set('SubFilter', 'ETSI.RFC3161');
  addField(document, surveyForm(document), { kind: 'Timestamp', value: document.add(entries) });
  const update = writeUpdate(revision);
  const hole = markHole(update, pdf.size);
  return { update, hole, digest: digestAround(pdf, update, hole, 'sha256') };
}
