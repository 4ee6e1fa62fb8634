import { invalid } from '../../errors.ts';
import { algorithmOf } from '../../pki/algorithm.ts';
import { malformed } from '../damage.ts';
import type { Document } from '../document/document.ts';
import type { Source } from '../file/source.ts';
import { type Dict, dict } from '../syntax/objects.ts';
import { dateString, textString } from '../syntax/text.ts';
import { containerBytes, signedAttributes, signerOf } from './cms.ts';
import { Entries } from './entries.ts';
import { declareExtension } from './extension.ts';
import { addField } from './field.ts';
import { blankEntries, digestAround, type Hole, markHole } from './hole.ts';
import type { Level } from './level.ts';
import type { Visible } from './placement.ts';
import { openRevision } from './revision.ts';
import { type Survey, surveyForm } from './survey.ts';
import { writeUpdate } from './update.ts';

interface SignatureOptions {
  /** DER, the signer's first. */
  chain: Buffer[];
  level: Level;
  time: Date;
  /** Of a file that `protect` encrypted. */
  password?: string;
  /** What may change afterwards (ISO 32000-2 §12.8.2.2): 1 nothing, 2 fields and signatures, 3 annotations too. */
  certify?: 1 | 2 | 3;
  reason?: string;
  location?: string;
  visible?: Visible;
  /** Makes further changes, which are signed too. */
  amend?: ((document: Document) => void) | undefined;
}

/** An update that lacks only its signature. It is plain data, so it can be stored and completed elsewhere. */
export interface Prepared {
  tail: Buffer;
  /** The signed attributes, in DER. */
  toSign: Buffer;
  hole: Hole;
}

export function prepareSignature(pdf: Source, options: SignatureOptions): Prepared {
  const revision = openRevision(pdf, options.password);
  const { document, reader } = revision;
  // An update points back to the file's cross-reference.
  if (reader.repairs.has('cross_reference_rebuilt'))
    throw malformed('its cross-reference is wrong, so nothing can be appended');
  const survey = surveyForm(document);
  checkAllowed(survey, options);
  options.amend?.(document);

  const value = document.add(signatureDictionary(options));
  addField(document, survey, { kind: 'Signature', value, visible: options.visible });
  const catalog = Entries.catalogOf(document);
  if (options.certify) catalog.enter('Perms').set('DocMDP', value);
  if (!survey.isSigned) {
    declareExtension(document);
    catalog.touch();
  }

  const tail = writeUpdate(revision);
  const hole = markHole(tail, pdf.size);
  const certificate = signerOf(options.chain);
  const digest = digestAround(pdf, tail, hole, algorithmOf(certificate).hash);
  return { tail, hole, toSign: signedAttributes(certificate, digest) };
}

function checkAllowed({ isSigned, isFrozen }: Survey, { certify }: SignatureOptions): void {
  if (isFrozen) {
    throw invalid(
      'The PDF is certified or locked with no changes allowed, so another signature would invalidate it. ' +
        'Ask the sender for a copy that allows signing.',
    );
  }
  if (certify && isSigned) {
    throw invalid(
      'The PDF is already signed, and only its first signature can certify it. Sign it without certifying.',
    );
  }
}

/** ETSI EN 319 142-1 §6.3. */
function signatureDictionary({ chain, level, time, certify, reason, location }: SignatureOptions): Dict {
  const entries = blankEntries(containerBytes(chain, level))
    .set('Type', 'Sig')
    .set('Filter', 'Adobe.PPKLite')
    .set('SubFilter', 'ETSI.CAdES.detached')
    .set('M', dateString(time));
  if (reason) entries.set('Reason', textString(reason));
  if (location) entries.set('Location', textString(location));
  if (certify) {
    const parameters = dict({ Type: 'TransformParams', V: '1.2', P: certify });
    entries.set('Reference', [dict({ Type: 'SigRef', TransformMethod: 'DocMDP', TransformParams: parameters })]);
  }
  return entries;
}
