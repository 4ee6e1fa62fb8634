import { unescape as unescapeUrl } from 'node:querystring';
import { invalid, JobError } from '../../errors.ts';
import { type Placeholder, placeholdersAmong, type Token, tokenise } from '../placeholders.ts';
import { settleFields, unfoldFields } from './fields.ts';
import { isMark, type Mark, markPlaceholders, mayBeBlank, partRuns } from './marks.ts';
import { type Parts, readParts } from './parts.ts';
import { gatherSections } from './sections.ts';
import { attribute, descendants, type Element } from './xml.ts';

/** A .docx with marks in the place of its placeholders and merge fields. */
export interface WordLetter extends Parts {
  /** The body first, and then the headers and footers. */
  stories: Element[];
  /** The footnote or endnote that each reference in the body stands for. */
  notes: Map<Element, Element>;
  placeholders: Placeholder[];
}

const MOST_MARKS = 5000;
export const NOTE_LISTS = ['w:footnotes', 'w:endnotes'];

export async function readLetter(bytes: Buffer): Promise<WordLetter> {
  const parts = await readParts(bytes);
  const roots = [...parts.xml.values()];
  const stories = [parts.main, ...roots.filter(({ tag }) => tag === 'w:hdr' || tag === 'w:ftr')];
  const lists = roots.filter(({ tag }) => NOTE_LISTS.includes(tag));
  const addresses = parts.addresses.map((address) => unescapeUrl(address));
  let [hasFormula, marks] = [false, 0];
  function count(): void {
    if (++marks <= MOST_MARKS) return;
    throw new JobError('limit_exceeded', 'A letter may have 5,000 placeholders at most. Use a list for what repeats.');
  }
  for (const root of [...stories, ...lists]) {
    unfoldFields(root);
    partRuns(root);
    hasFormula = settleFields(root) || hasFormula;
    const all = descendants(root);
    all.filter(isMark).forEach(count);
    markPlaceholders(root, count);
    addresses.push(all.map(({ tag, text }) => (tag === 'w:instrText' ? text : '')).join(''));
    gatherSections(root);
  }
  if (hasFormula && marks > 0) {
    throw invalid('The letter has a formula or an IF field, whose result could be stale. Give the result as a value.');
  }
  const notes = notesOf(parts.main, lists);
  const placeholders = placeholdersAmong(stories.flatMap((story) => tokensIn(story, notes)));
  refuseInAddresses(placeholders, addresses);
  return { ...parts, stories, notes, placeholders };
}

function notesOf(main: Element, lists: Element[]): Map<Element, Element> {
  const byId = new Map(
    lists.flatMap(({ children }) => children.map((note) => [`${note.tag}Reference ${attribute(note, 'id')}`, note])),
  );
  return new Map(
    descendants(main).flatMap((one) => {
      const note = one.tag.endsWith('Reference') && byId.get(`${one.tag} ${attribute(one, 'id')}`);
      return note ? [[one, note] as const] : [];
    }),
  );
}

function tokensIn(one: Element, notes: WordLetter['notes'], tokens: Token[] = []): Token[] {
  const { field: name, merge } = one as Mark;
  // A merge field that may be blank is as good as one in a section of its own.
  const isSection = one.tag === '#section' || mayBeBlank(merge);
  if (isSection) tokens.push({ type: 'open', name });
  if (one.tag === '#value') tokens.push({ type: 'value', name });
  for (const child of (notes.get(one) ?? one).children) tokensIn(child, notes, tokens);
  if (isSection) tokens.push({ type: 'close', name });
  return tokens;
}

/** Word makes a link of an address as it is typed. Its words would be filled, and it would still lead to `{name}`. */
function refuseInAddresses(placeholders: Placeholder[], addresses: string[]): void {
  const names = new Set(placeholders.map(({ name }) => name));
  for (const token of addresses.flatMap(tokenise)) {
    if (token.type === 'value' && names.has(token.name))
      throw invalid(
        `{${token.name}} is in the address of a link, where it cannot be filled. In Word, remove the link.`,
      );
  }
}
