import { malformed } from '../damage.ts';
import { collect, type Decryption, type PdfReader, type PdfStream, type StreamData } from '../file/reader.ts';
import { bufferSource, slice } from '../file/source.ts';
import { catalogOf, walk } from '../file/structure.ts';
import { filtersOf } from '../syntax/filters.ts';
import { asDict, type PdfValue, Ref } from '../syntax/objects.ts';
import type { Cipher } from './ciphers.ts';

/** Parts of the format that other decryptors are known to get wrong. */
export type Subtlety = 'attachment_filter' | 'untyped_signature';

/** Which crypt filter a security handler applies to what. */
export interface Scheme<Filter> {
  strings: Filter;
  streams: Filter;
  attachments: Filter;
  named(filter: PdfValue): Filter;
  hasCryptFilters: boolean;
  encryptMetadata: boolean;
}

export type CipherFor<Filter> = (filter: Filter, owner: Ref) => Cipher;

/** Decides which strings and streams are encrypted, and with what (ISO 32000-2 §7.6.2 and §7.6.6). */
export class FileDecryption<Filter> implements Decryption {
  readonly subtleties = new Set<Subtlety>();
  readonly #reader: PdfReader;
  readonly #encryption: Scheme<Filter | 'Identity'>;
  readonly #cipher: CipherFor<Filter | 'Identity'>;
  #attachments: Set<number> | undefined;

  constructor(reader: PdfReader, encryption: Scheme<Filter | 'Identity'>, cipher: CipherFor<Filter | 'Identity'>) {
    this.#reader = reader;
    this.#encryption = encryption;
    this.#cipher = cipher;
  }

  /** Decrypts in place. */
  strings(root: PdfValue, owner: Ref): PdfValue {
    if (this.#encryption.strings === 'Identity' || asDict(root)?.get('Type') === 'XRef') return root;
    let cipher: Cipher | undefined;
    const visit = (value: PdfValue): PdfValue => {
      if (typeof value !== 'object') return value;
      if (Array.isArray(value)) return value.map(visit);
      if (value instanceof Map) {
        const isSignature = value.has('ByteRange') && value.has('Contents');
        if (isSignature && value.get('Type') !== 'Sig') this.subtleties.add('untyped_signature');
        for (const [key, entry] of value) {
          if (typeof entry === 'object' && !(isSignature && key === 'Contents')) value.set(key, visit(entry));
        }
      }
      if (!Buffer.isBuffer(value)) return value;
      cipher ??= this.#cipher(this.#encryption.strings, owner);
      const plain = cipher(bufferSource(value), { start: 0, end: value.length });
      if (!plain) this.#reader.repairs.add('unencrypted_data_kept');
      return plain ? collect(plain) : value;
    };
    return visit(root);
  }

  stream(stream: PdfStream): StreamData {
    const data = this.#cipher(this.#methodOf(stream), stream.ref)(this.#reader.source, stream.span);
    if (!data) throw malformed(`part of object ${stream.ref.number} is missing`);
    return data;
  }

  #methodOf(stream: PdfStream): Filter | 'Identity' {
    const { resolve } = this.#reader;
    const { streams, attachments, named, hasCryptFilters } = this.#encryption;
    const type = resolve(stream.value.get('Type'));
    if (type === 'XRef') return 'Identity';
    const crypt = hasCryptFilters && filtersOf(stream.value, resolve).find(({ name }) => name === 'Crypt');
    if (crypt) return named(resolve(crypt.parameters?.get('Name')));
    if (type === 'Metadata' && this.#isClearMetadata(stream)) return 'Identity';
    if (attachments === streams || type === 'ObjStm' || !this.#isAttachment(stream, type)) return streams;
    this.subtleties.add('attachment_filter');
    return attachments;
  }

  /** /EncryptMetadata speaks of the catalog's stream alone, but producers differ, so XML in the clear is believed. */
  #isClearMetadata({ ref, span }: PdfStream): boolean {
    const head = slice(this.#reader.source, span.start, Math.min(span.start + 64, span.end)).toString('latin1');
    const isXml = /^\s*<(\?xpacket|\?xml|x:x[am]pmeta|rdf:RDF)/.test(head);
    if (this.#encryption.encryptMetadata) {
      if (isXml && this.#encryption.streams !== 'Identity') this.#reader.repairs.add('unencrypted_data_kept');
      return isXml;
    }
    const ofCatalog = catalogOf(this.#reader).get('Metadata');
    const isZlib = ['x\x01', 'x\x9c', 'x\xda', 'H\x89'].includes(head.slice(0, 2));
    return isXml || isZlib || (ofCatalog instanceof Ref && ofCatalog.number === ref.number);
  }

  /** An embedded file's /Type is optional (§7.11.4), so those without one are found through /EF. */
  #isAttachment({ ref }: PdfStream, type: PdfValue): boolean {
    if (type !== null) return type === 'EmbeddedFile';
    if (!this.#attachments) {
      const numbers = new Set<number>();
      this.#attachments = numbers;
      walk(this.#reader, [this.#reader.trailer], (value) => {
        const files = asDict(this.#reader.resolve(asDict(value)?.get('EF')));
        for (const file of files?.values() ?? []) if (file instanceof Ref) numbers.add(file.number);
      });
    }
    return this.#attachments.has(ref.number);
  }
}
