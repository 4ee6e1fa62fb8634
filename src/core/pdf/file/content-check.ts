import { undecodable, unlessDamaged } from '../damage.ts';
import { beginsAs, beginsAsContent } from '../syntax/noise.ts';
import { type PdfValue, Ref } from '../syntax/objects.ts';
import { mayStartDocument } from './containers.ts';
import { OBJECT_HEADER } from './indirect.ts';
import type { PdfReader, PdfStream, StreamData } from './reader.ts';
import { scanObjects } from './scan.ts';
import { search } from './source.ts';
import { contentsOfPages, walk } from './structure.ts';

type Test = (data: Buffer) => boolean;

/** What these lead to is never shown, so its damage loses the reader nothing. */
const UNSEEN = new Set(['Thumb', 'PieceInfo', 'Metadata', 'CIDSet']);

/**
 * Checks, while a file's streams pass in their order, that each begins as it should, and that no other document lies
 * between them. It decrypts nothing twice, and looks closer only where it has a reason to.
 */
export class ContentCheck {
  /** The streams that do not begin as their filter says or, without one, as the content of a page or form does. */
  readonly noisy = new Set<number>();
  /** How many others had a start to check. */
  sound = 0;
  readonly #reader: PdfReader;
  #pageContents: Set<number> | undefined;
  #searchedTo: number;
  #mayHoldOthers = false;

  constructor(reader: PdfReader) {
    this.#reader = reader;
    this.#searchedTo = reader.origin + 1;
  }

  /** As `reader.data`. The check is made when the first chunk is taken. */
  readonly data = (stream: PdfStream): StreamData => {
    this.#searchTo(stream.span.start);
    this.#searchedTo = stream.span.end;
    const beginsWell = this.#testFor(stream);
    const { length, chunks } = this.#reader.data(stream);
    return { length, chunks: beginsWell ? this.#watch(stream.ref, chunks, beginsWell) : chunks };
  };

  /** For a stream whose data is not otherwise needed. */
  peek(stream: PdfStream): void {
    for (const _ of this.data(stream).chunks) break;
  }

  /** Throws if the file holds another document, or if the document uses a stream that does not decode. */
  finish(): void {
    const reader = this.#reader;
    this.#searchTo(reader.source.size);
    // The scan tells a header between objects from one in a string, or in an attachment of an earlier revision.
    if (this.#mayHoldOthers || this.#hasObjectsPastEnd())
      unlessDamaged(() => scanObjects(reader.source, reader.origin));
    if (this.noisy.size === 0) return;
    walk(reader, [reader.trailer], (value) => this.#refuseNoisy(value), UNSEEN);
  }

  /** A second document's `startxref` may happen to lead to the first one's cross-reference. */
  #hasObjectsPastEnd(): boolean {
    const { source, locations } = this.#reader;
    let last = this.#searchedTo;
    for (const location of locations.values())
      if (location && 'offset' in location) last = Math.max(last, location.offset);
    const end = search(source, /%%EOF/, last)?.end;
    return end !== undefined && search(source, OBJECT_HEADER, end) !== undefined;
  }

  #refuseNoisy(value: PdfValue): void {
    if (value instanceof Ref && this.noisy.has(value.number)) throw undecodable(value.number);
  }

  *#watch({ number }: Ref, chunks: Iterable<Buffer>, beginsWell: Test): Generator<Buffer> {
    let isFirst = true;
    for (const chunk of chunks) {
      if (isFirst && (chunk.length === 0 || beginsWell(chunk))) this.sound++;
      else if (isFirst) this.noisy.add(number);
      isFirst = false;
      yield chunk;
    }
  }

  #testFor(stream: PdfStream): Test | undefined {
    const [filter] = this.#reader.filters(stream);
    if (filter) return (data) => beginsAs(filter, data);
    if (stream.value.has('Subtype')) return stream.value.get('Subtype') === 'Form' ? beginsAsContent : undefined;
    this.#pageContents ??= contentsOfPages(this.#reader);
    return this.#pageContents.has(stream.ref.number) ? beginsAsContent : undefined;
  }

  #searchTo(end: number): void {
    this.#mayHoldOthers ||= mayStartDocument(this.#reader.source, { start: this.#searchedTo, end });
  }
}
