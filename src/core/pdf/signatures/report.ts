/** What a later revision may do to a signed document (ISO 32000-2 §12.8.2.2). */
export type Change = 'validation_data' | 'timestamp' | 'signature' | 'form_filling' | 'annotations' | 'metadata';

export interface TimestampReport {
  /** ISO 8601, in UTC. Null unless the timestamp is intact. */
  time: string | null;
  /** The subject of the timestamp authority's certificate. */
  authority: string | null;
  intact: boolean;
  trusted: boolean;
}

/** What was found of one signature or document timestamp in a PDF. */
export interface SignatureReport {
  /** The full name of its form field. */
  field: string;
  kind: 'signature' | 'timestamp';
  /** Its /SubFilter, such as `ETSI.CAdES.detached`. */
  format: string | null;
  /** The subject of the signer's certificate. It is only a claim unless `intact` and `trusted`. */
  signer: string | null;
  certificateSha256: string | null;
  /** The certificate's key signed a whole revision of this file, and those bytes are unaltered. */
  intact: boolean;
  /** It rests on MD5, SHA-1 or an RSA key of under 2,048 bits. */
  weak: boolean;
  coversWholeFile: boolean;
  laterChanges: 'none' | 'permitted' | 'forbidden';
  /** What later revisions did, where that is permitted. */
  changes: Change[];
  /** The certificate led to a trusted one, at the time of a trusted timestamp or else now. */
  trusted: boolean;
  /** By the revocation lists and OCSP responses in the file. `unknown` is not a problem. */
  revocation: 'good' | 'revoked' | 'unknown';
  /** A signature's own timestamp, or a document timestamp itself. */
  timestamp: TimestampReport | null;
  /** By what the file holds, trusted or not. Null for a document timestamp, and for what is not intact PAdES. */
  level: 'B-B' | 'B-T' | 'B-LT' | 'B-LTA' | null;
  /** What a certifying signature allows: 1 nothing, 2 form filling and signing, 3 also annotations. */
  certifies: 1 | 2 | 3 | null;
  /** There are no problems. */
  valid: boolean;
  problems: string[];
}
