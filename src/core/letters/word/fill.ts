import { JobError } from '../../errors.ts';
import { isolated, mayReorder } from '../../pdf/text/direction.ts';
import { writeZip } from '../../zip.ts';
import type { Placeholder } from '../placeholders.ts';
import type { Scope } from '../scope.ts';
import { isMark, type Mark, mayBeBlank } from './marks.ts';
import { NOTE_LISTS, type WordLetter } from './read.ts';
import { endsWordSection, isBlank } from './sections.ts';
import { attribute, type Element, escapeXml, localName, openingTag, serialise } from './xml.ts';

export interface FilledLetter {
  docx: Uint8Array;
  /** Each that needs a glyph, once. */
  characters: string[];
  /** A merge field has the name of the field that it got. */
  placeholders: Placeholder[];
}

const MOST_FILLED = 16 * 2 ** 20;
/** What a round of a list is charged, so that rounds which print nothing come to an end too. */
const ROUND = 16;
/** Word and LibreOffice both need a paragraph at the end of these. */
const ENDS_IN_PARAGRAPH = ['w:tc', 'w:txbxContent', 'w:hdr', 'w:ftr', 'w:footnote', 'w:endnote'];
/** XML cannot hold these, and nothing would draw them. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\ufffe\uffff]/gu;
/** The last range is where Word keeps Symbol and Wingdings, which LibreOffice maps to a font of its own. */
const NEEDS_NO_GLYPH = /[\s\p{Cc}\p{Default_Ignorable_Code_Point}\u2011\uf000-\uf0ff]/u;

export async function fillLetter(letter: WordLetter, scope: Scope): Promise<FilledLetter> {
  const writer = new Writer(letter);
  const stories = new Map(letter.stories.map((story) => [story, writer.write(story, scope)]));
  const parts = [...letter.xml].map(([name, root]): [string, string] => {
    const xml = stories.get(root) ?? (NOTE_LISTS.includes(root.tag) ? writer.listOf(root) : serialise(root));
    return [name, `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n${xml}`];
  });
  return {
    docx: await writeZip([...parts, ...letter.pictures], 0),
    characters: [...writer.characters].filter((character) => !NEEDS_NO_GLYPH.test(character)),
    placeholders: [
      ...letter.placeholders,
      ...[...writer.merged].map((name) => ({ name, isSection: false, within: [] })),
    ],
  };
}

class Writer {
  readonly characters = new Set<string>();
  readonly merged = new Set<string>();
  readonly #notes: WordLetter['notes'];
  /** By their list. A note is written for each time that its reference is, since LibreOffice pairs them in order. */
  readonly #written = new Map<Element | undefined, { last: number; xml: string }>();
  #size = 0;

  constructor({ notes }: WordLetter) {
    this.#notes = notes;
  }

  write(one: Element, scope: Scope): string {
    if (isMark(one)) return this.#writeMark(one, scope);
    if (one.name === '') return this.#charged('');
    if (one.xml) return this.#charged(one.xml);
    const note = this.#notes.get(one);
    if (note) return this.#writeNote(one, note, scope);
    if (one.tag === 'w:t') this.#noteCharacters(one.text);

    const pieces = one.children.map((child) => this.write(child, scope));
    if (isLeftEmpty(one, pieces)) return '';
    const needsParagraph =
      ENDS_IN_PARAGRAPH.includes(one.tag) && !/<\/(\w+:)?p>$/.test(pieces.findLast(isBlock)?.slice(-40) ?? '');
    const [opening, closing] = [
      openingTag(one) + escapeXml(one.text),
      `${needsParagraph ? '<w:p/>' : ''}</${one.name}>`,
    ];
    return this.#charged(opening) + pieces.join('') + this.#charged(closing);
  }

  listOf(list: Element): string {
    const written = this.#written.get(list)?.xml ?? '';
    return `${openingTag(list)}${separatorsIn(list).map(serialise).join('')}${written}</${list.name}>`;
  }

  #writeMark(one: Mark, scope: Scope): string {
    if (one.tag === '#section') {
      const round = (inner: Scope) =>
        this.#charged('') + one.children.map((child) => this.write(child, inner)).join('');
      return this.#charged('') + scope.repeat(one.field).map(round).join('');
    }
    if (one.tag !== '#value') return this.#charged('');
    const text = one.merge ? this.#merge(one, scope) : scope.text(one.field);
    const pieces = text.split(/(\r\n|[\t\n\v\f\r\u0085\u2028\u2029])/).map((piece, index) => {
      if (index % 2 === 1) return piece === '\t' ? '<w:tab/>' : '<w:br/>';
      const words = piece.replace(UNPRINTABLE, '');
      this.#noteCharacters(words);
      return `<w:t xml:space="preserve">${escapeXml(mayReorder(words) ? isolated(words) : words)}</w:t>`;
    });
    return this.#charged(text && `<w:r>${one.format ? serialise(one.format) : ''}${pieces.join('')}</w:r>`);
  }

  #merge({ field, merge }: Mark, scope: Scope): string {
    const { before = '', after = '', cases = [] } = merge ?? {};
    const name = scope.nameLike(field);
    if (name !== field) this.merged.add(name);
    const value = mayBeBlank(merge) && scope.isNull(name) ? '' : scope.text(name);
    return value && cases.reduce((text, change) => change(text), before + value + after);
  }

  #writeNote(reference: Element, note: Element, scope: Scope): string {
    const ids = () => separatorsIn(note.parent as Element).map((one) => Number(attribute(one, 'id')));
    const list = this.#written.get(note.parent) ?? { last: ids().reduce((most, id) => Math.max(most, id), 0), xml: '' };
    this.#written.set(note.parent, list);
    list.last++;
    const renumbered = (one: Element) => {
      const others = Object.entries(one.attributes).filter(([name]) => localName(name) !== 'id');
      return { ...one, attributes: { ...Object.fromEntries(others), 'w:id': String(list.last) } };
    };
    list.xml += this.write(renumbered(note), scope);
    return this.#charged(serialise(renumbered(reference)));
  }

  #noteCharacters(text: string): void {
    for (const character of text) this.characters.add(character);
  }

  #charged(xml: string): string {
    this.#size += xml.length || ROUND;
    if (this.#size <= MOST_FILLED) return xml;
    const reason = `Once filled, the letter has more than ${MOST_FILLED / 2 ** 20} MiB of text and formatting. Shorten its lists.`;
    throw new JobError('limit_exceeded', reason);
  }
}

const isBlock = (xml: string) => /<\/(\w+:)?(p|tbl)>$/.test(xml.slice(-40));
const separatorsIn = (list: Element) =>
  list.children.filter((note) => (attribute(note, 'type') ?? 'normal') !== 'normal');

/** A table whose rows are all left out is left out too, and so is a paragraph that was all optional. */
function isLeftEmpty(one: Element, pieces: string[]): boolean {
  const { tag, children } = one;
  if (!children.some((child) => child.tag === '#section')) return false;
  const printsNothing = (child: Element, index: number) =>
    pieces[index] === '' || (tag === 'w:p' ? isBlank(child) : ['w:tblPr', 'w:tblGrid'].includes(child.tag));
  return (tag === 'w:tbl' || (tag === 'w:p' && !endsWordSection(one))) && children.every(printsNothing);
}
