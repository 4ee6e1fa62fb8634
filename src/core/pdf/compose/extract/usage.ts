import type { Document, Stream } from '../../document/document.ts';
import { exceeded, LIMITS } from '../../limits.ts';
import type { Dict, PdfValue } from '../../syntax/objects.ts';
import { type Use, usesIn } from './operands.ts';

/** These apply without being named (ISO 32000-2 §8.6.5.6). */
const DEFAULT_SPACES = ['DefaultGray', 'DefaultRGB', 'DefaultCMYK'];
const LINE_END = Buffer.from('\n');

/** What is drawn, and the dictionaries in whose resources its names are looked up, nearest first. */
interface Drawing {
  uses: Use[];
  owners: Dict[];
}

/**
 * Which resources the kept content really uses, by their owner: a page, a form XObject, a pattern, a Type 3 font or
 * the interactive form. Owners often share one dictionary that lists the whole document's.
 */
export class Usage {
  readonly #document: Document;
  readonly #used = new Map<Dict, Map<string, Dict>>();
  readonly #scanned = new Map<Stream, Use[]>();
  #inflated = 0;

  constructor(document: Document) {
    this.#document = document;
  }

  resourcesOf(owner: Dict): Dict {
    return this.#used.get(owner) ?? new Map();
  }

  /** An operator and its operands may stand in different streams of a page (§7.7.3.3). */
  addPage(page: Dict): void {
    const streams = this.#document.list(page.get('Contents')).flatMap((part) => this.#document.stream(part) ?? []);
    const content = Buffer.concat(streams.flatMap((stream) => [this.#decoded(stream), LINE_END]));
    this.addContent(content, page);
  }

  addContent(content: Buffer, owner: Dict): void {
    this.#follow([{ uses: usesIn(content), owners: [owner] }]);
  }

  addAppearances(appearances: Stream[], fallbacks: Dict[]): void {
    this.#follow(appearances.map((stream) => ({ uses: this.#usesOf(stream), owners: [stream.dict, ...fallbacks] })));
  }

  #follow(pending: Drawing[]): void {
    const seen = new Set<Dict>();
    for (const { uses, owners } of pending) {
      for (const name of DEFAULT_SPACES) this.#take(['ColorSpace', name], owners.slice(0, 1));
      // Viewers look for a missing name in the resources of whatever draws this, and then in the page's.
      const outer = [...new Set([...owners.filter((owner) => this.#listed(owner)).slice(0, 2), ...owners.slice(-1)])];
      for (const use of uses) {
        for (const value of this.#drawnBy(this.#take(use, owners))) {
          const owner = this.#document.dict(value);
          if (!owner || seen.has(owner)) continue;
          seen.add(owner);
          const streams = this.#contentOf(value, owner);
          for (const stream of streams) pending.push({ uses: this.#usesOf(stream), owners: [owner, ...outer] });
        }
      }
    }
  }

  #listed(owner: Dict): Dict | undefined {
    return this.#document.dict(owner.get('Resources') ?? owner.get('DR'));
  }

  #take([category, name]: Use, owners: Dict[]): PdfValue {
    for (const owner of owners) {
      const resource = this.#document.dict(this.#listed(owner)?.get(category))?.get(name);
      if (resource === undefined) continue;
      const used = this.#used.get(owner) ?? new Map<string, Dict>();
      this.#used.set(owner, used.set(category, (used.get(category) ?? new Map()).set(name, resource)));
      return resource;
    }
    return null;
  }

  /** A resource itself, and the soft mask and the font that a graphics state may hold. */
  #drawnBy(resource: PdfValue): PdfValue[] {
    const document = this.#document;
    const entries = document.dict(resource);
    const state = document.dict(entries?.get('ExtGState')) ?? entries;
    return [
      resource,
      document.dict(state?.get('SMask'))?.get('G') ?? null,
      document.list(state?.get('Font'))[0] ?? null,
    ];
  }

  #contentOf(value: PdfValue, entries: Dict): Stream[] {
    const document = this.#document;
    const glyphs = document.dict(entries.get('CharProcs'));
    if (glyphs) return [...glyphs.values()].flatMap((glyph) => document.stream(glyph) ?? []);
    const stream = document.stream(value);
    const isContent = document.resolve(entries.get('Subtype')) === 'Form' || entries.has('PatternType');
    return stream && isContent ? [stream] : [];
  }

  #usesOf(stream: Stream): Use[] {
    const uses = this.#scanned.get(stream) ?? usesIn(this.#decoded(stream));
    this.#scanned.set(stream, uses);
    return uses;
  }

  #decoded(stream: Stream): Buffer {
    const content = this.#document.decoded(stream);
    this.#inflated += content.length;
    if (this.#inflated > LIMITS.totalInflatedBytes) throw exceeded('totalInflatedBytes');
    return content;
  }
}
