import { withVaulted } from '../../adapters/threads/input.ts';
import { reportsOn, stands } from '../../adapters/threads/signatures.ts';
import type { VaultFile } from '../../adapters/vault/file.ts';
import type { SignatureChoice } from '../../core/api/submission.ts';
import { asBuffer } from '../../core/bytes.ts';
import { invalid } from '../../core/errors.ts';
import { signatureAppearance } from '../../core/pdf/brand/appearance.ts';
import type { OpenPdf } from '../../core/pdf/decrypt/open.ts';
import { openPdf } from '../../core/pdf/decrypt/open.ts';
import type { Document } from '../../core/pdf/document/document.ts';
import type { Box } from '../../core/pdf/document/pages.ts';
import { checkPages } from '../../core/pdf/file/structure.ts';
import type { Level } from '../../core/pdf/pades/level.ts';
import { placeVisibly } from '../../core/pdf/pades/placement.ts';
import { type Prepared, prepareSignature } from '../../core/pdf/pades/prepare.ts';
import type { Typeface } from '../../core/pdf/text/typeface.ts';
import { planForm } from './form-update.ts';

/** How files are to be signed, as plain data. */
export interface Signing extends Omit<SignatureChoice, 'signer' | 'level'> {
  chain: Uint8Array[];
  signerName: string;
  level: Level;
  time: number;
  /** Encrypts the files. */
  password?: string | undefined;
}

/** A file's body, and where it lies in its vault object. */
export interface BodyLocation {
  name: string;
  pages: number;
  offset: number;
  length: number;
}

/** A body, and the update after it that lacks only its signature. */
export interface Unsigned extends BodyLocation, Prepared {}

export interface PreparedFile {
  file: Unsigned;
  warnings: string[];
}

const FORM_FILLING_ALLOWED = 2;

/** Reads a body back from the vault, checks it, and prepares its signature. */
export function prepareFile(object: VaultFile, body: BodyLocation, signing: Signing, typeface: Typeface): PreparedFile {
  const { level, password, reason, location } = signing;
  const certify = signing.certify === true ? FORM_FILLING_ALLOWED : signing.certify || undefined;
  const visible = appearanceOf(signing, body.pages, typeface);
  const options = {
    level,
    password,
    reason,
    location,
    certify,
    visible,
    chain: signing.chain.map(asBuffer),
    time: new Date(signing.time),
  };
  return withVaulted(object, body.offset, body.length, (source) => {
    const passwords = password === undefined ? [] : [password];
    const pdf = openPdf(source, passwords);
    checkOutput(body, pdf);
    const hasBroken = !reportsOn(pdf, passwords).every(stands);
    const { amend, warnings } = planForm(pdf.reader, body.name, typeface);
    if (hasBroken) {
      warnings.push(
        `${body.name} has an earlier signature that is broken, as decrypting or repairing a PDF leaves it. It will not verify as a whole.`,
      );
    }
    return { file: { ...body, ...prepareSignature(source, { ...options, amend }) }, warnings };
  });
}

/** What a visible signature shows, and where. */
export type Shown = Pick<Signing, 'appearance' | 'signerName' | 'time' | 'reason' | 'location'>;

/** Throws if the signature could not be shown. `document` is of no use afterwards. */
export function tryAppearance(document: Document, shown: Shown, pages: number, typeface: Typeface): void {
  const visible = appearanceOf(shown, pages, typeface);
  if (visible) placeVisibly(document, visible);
}

function appearanceOf({ appearance, signerName, time, reason, location }: Shown, pages: number, typeface: Typeface) {
  if (!appearance) return undefined;
  const { page = pages, box } = appearance === true ? {} : appearance;
  const when = `${new Date(time).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
  const lines = [`Signed by ${signerName}`, when, reason, location].filter((line) => line !== undefined);
  return {
    page: page - 1,
    box: box && ([box[0], box[1], box[0] + box[2], box[1] + box[3]] satisfies Box),
    draw: (document: Document, width: number, height: number) =>
      signatureAppearance(document, typeface, { width, height, lines }),
  };
}

function checkOutput({ name, pages }: { name: string; pages: number }, { reader }: OpenPdf): void {
  const found = checkPages(reader);
  if (found !== pages) throw invalid(`${name} has ${found} pages instead of ${pages}, so it was not signed.`);
}
