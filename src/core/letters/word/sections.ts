import { invalid } from '../../errors.ts';
import { placeholdersAmong, type Token } from '../placeholders.ts';
import { contentOf, isMark, isStory, type Mark, mark } from './marks.ts';
import { childOf, copyWith, descendants, type Element, setChildren } from './xml.ts';

const PROPERTIES = ['w:pPr', 'w:trPr', 'w:tcPr', 'w:tblPrEx'];
const UNSEEN = [...PROPERTIES, 'w:bookmarkStart', 'w:bookmarkEnd', 'w:permStart', 'w:permEnd', '#open', '#close'];
const CONTAINERS = ['w:p', 'w:tr', 'w:tc', 'w:hyperlink'];

const tokenOf = ({ tag, field }: Mark): Token => ({
  type: tag === '#value' ? 'value' : tag === '#close' ? 'close' : 'open',
  name: field,
});

/** Whether it prints nothing but white space. */
export function isBlank(one: Element): boolean {
  if (one.tag === 'w:r') return contentOf(one)?.tag === 'w:t' && contentOf(one)?.text.trim() === '';
  return CONTAINERS.includes(one.tag) ? one.children.every(isBlank) : UNSEEN.includes(one.tag);
}

/** The paragraph that ends one of Word's own sections carries that section's page setup. */
export const endsWordSection = (one: Element): boolean => childOf(childOf(one, 'w:pPr'), 'w:sectPr') !== undefined;

/** Puts what each `{#name}…{/name}` repeats into a `#section`. The marks themselves stay, and print nothing. */
export function gatherSections(root: Element): void {
  for (const story of [root, ...descendants(root).filter(isStory)]) {
    const marks = descendants(story, isStory).filter(isMark);
    placeholdersAmong(marks.map(tokenOf));
    const [pairs, unclosed]: [Pair[], Pair[]] = [[], []];
    for (const one of marks) {
      if (one.tag === '#close') (unclosed.pop() as Pair).close = one;
      if (one.tag !== '#open') continue;
      const pair = { open: one, close: one, outer: unclosed.at(-1) };
      pairs.push(pair);
      unclosed.push(pair);
    }
    for (const pair of pairs) gather(pair);
  }
}

interface Pair {
  open: Mark;
  close: Mark;
  outer: Pair | undefined;
  section?: Mark;
}

function lineageOf(one: Element | undefined): Element[] {
  return one ? [...lineageOf(one.parent), one] : [];
}

function gather(pair: Pair): void {
  const { open, close } = pair;
  const [opening, closing] = [lineageOf(open), lineageOf(close)];
  const depth = opening.findIndex((one, index) => one !== closing[index]);
  const [first, last] = [opening[depth], closing[depth]] as [Element, Element];
  const isInCell = [...opening.slice(depth), ...closing.slice(depth)].some(({ tag }) => tag === 'w:tc');
  pair.section = mark('#section', open.field);

  if (first.tag === 'w:tc' || (first.tag === 'w:tr' && last.tag === 'w:tr')) {
    const rows = first.tag === 'w:tc' ? [first.parent as Element] : [first, last];
    gatherRows(pair, rows[0] as Element, rows.at(-1) as Element);
  } else if (isInCell) {
    throw invalid(
      `{#${open.field}} and {/${open.field}} must both be in one table, or both outside it. Move one of them.`,
    );
  } else {
    const shared = first.parent as Element;
    const container = fillsParagraph(shared, first, last) ? (shared.parent as Element) : shared;
    wrap(pair.section, cutAt(open, container, 'before'), cutAt(close, container, 'after'));
    dropIfBlank([open, close], pair.section, 'w:p');
  }
}

/** Then the paragraph is what repeats, unless a space at the section's end is there to part its items. */
function fillsParagraph({ tag, children }: Element, first: Element, last: Element): boolean {
  if (tag !== 'w:p' || !isMark(first) || !isMark(last)) return false;
  const [from, to] = [children.indexOf(first), children.indexOf(last)];
  const lastRun = children.slice(from, to).findLast((one) => one.tag === 'w:r' || one.tag === '#value');
  const hasSeparator = /\s$/.test((lastRun && contentOf(lastRun)?.text) ?? '');
  return !hasSeparator && [...children.slice(0, from), ...children.slice(to)].every(isBlank);
}

function gatherRows({ open, close, outer, section }: Pair, first: Element, last: Element): void {
  const around = first.parent;
  if (around?.tag === '#section' && !lineageOfPairs(outer).includes(around)) throw sharedRow(open);
  if (last.parent !== around) throw sharedRow(open);
  wrap(section as Mark, first, last);
  dropIfBlank([open, close], section as Mark, 'w:tr');
}

const lineageOfPairs = (pair: Pair | undefined): (Element | undefined)[] =>
  pair ? [pair.section, ...lineageOfPairs(pair.outer)] : [];

const sharedRow = ({ field }: Mark) =>
  invalid(`{#${field}} shares a table's row with another list. Give each list rows of its own.`);

function wrap(section: Mark, first: Element, last: Element): void {
  const container = first.parent as Element;
  const from = container.children.indexOf(first);
  const count = container.children.indexOf(last, from) + 1 - from;
  setChildren(section, container.children.splice(from, count, section));
  section.parent = container;
}

/** A paragraph or a row that only holds marks is not printed. It keeps its place, since another section may end in it. */
function dropIfBlank(marks: Mark[], section: Mark, tag: string): void {
  for (const one of marks) {
    const lineage = lineageOf(one);
    const holder = lineage[lineage.indexOf(section) + 1];
    if (holder?.tag === tag) hideIfBlank(holder);
  }
}

function hideIfBlank(one: Element): void {
  if (isBlank(one) && !endsWordSection(one)) one.name = '';
}

/** Splits the paragraph or link around a mark, so that a child of `container` starts or ends with it. Gives that child. */
function cutAt(start: Element, container: Element, side: 'before' | 'after'): Element {
  let at = start;
  for (let parent = at.parent as Element; parent !== container; parent = at.parent as Element) {
    const index = parent.children.indexOf(at) + (side === 'after' ? 1 : 0);
    const [head, tail] = [parent.children.slice(0, index), parent.children.slice(index)];
    at = parent;
    if ((side === 'before' ? head : tail).every((one) => isBlank(one) && !hasMark(one))) continue;
    const properties = childOf(parent, 'w:pPr');
    const second = copyWith(parent, properties ? [properties, ...tail] : tail);
    const withoutEnd = (one: Element) =>
      one === properties
        ? copyWith(
            one,
            one.children.filter(({ tag }) => tag !== 'w:sectPr'),
          )
        : one;
    setChildren(parent, head.map(withoutEnd));
    const siblings = (parent.parent as Element).children;
    siblings.splice(siblings.indexOf(parent) + 1, 0, second);
    if (side === 'before') at = second;
    hideIfBlank(side === 'before' ? parent : second);
  }
  return at;
}

const hasMark = (one: Element): boolean => isMark(one) || one.children.some(hasMark);
