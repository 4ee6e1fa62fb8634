import { locateTokens } from '../placeholders.ts';
import { childOf, copyWith, descendants, type Element, element, rewrite, serialise } from './xml.ts';

/** A placeholder, which stands among a paragraph's runs. A `#section` holds what repeats. */
export interface Mark extends Element {
  tag: '#value' | '#open' | '#close' | '#section';
  field: string;
  /** A value's run properties. */
  format?: Element | undefined;
  merge?: MergeSwitches;
}

export interface MergeSwitches {
  before: string;
  after: string;
  cases: ((text: string) => string)[];
}

/** `\b` and `\f` say what a blank leaves out. */
export const mayBeBlank = (merge: MergeSwitches | undefined): boolean => Boolean(merge?.before || merge?.after);

export const mark = (tag: Mark['tag'], field: string, more?: Partial<Mark>): Mark => ({
  ...element(tag),
  tag,
  field,
  ...more,
});
export const isMark = (one: Element): one is Mark => 'field' in one;

/** A text box and a note are stories of their own, which no placeholder or field crosses into. */
export const isStory = ({ tag }: Element): boolean => ['w:txbxContent', 'w:footnote', 'w:endnote'].includes(tag);

/** Once runs have been parted, each has one thing in it. */
export const contentOf = (run: Element) => (run.tag === 'w:r' ? run.children.at(-1) : undefined);
export const formatOf = (run: Element | undefined) => childOf(run, 'w:rPr');

export function runWith(format: Element | undefined, content: Element): Element {
  return element('w:r', format ? [format, content] : [content]);
}

export function partRuns(root: Element): void {
  rewrite(root, (one) => {
    if (one.tag !== 'w:r') return one;
    const properties = formatOf(one);
    // Many runs may come to share it, and no walk should pay for it each time.
    const format = properties && { ...element('w:rPr'), xml: serialise(properties) };
    return one.children.filter((child) => child !== properties).map((content) => runWith(format, content));
  });
}

/** Turns `{name}`, `{#name}` and `{/name}` into marks, over however many runs Word has spread them. It calls `count` for each. */
export function markPlaceholders(root: Element, count: () => void): void {
  const replacements = new Map<Element, Element[]>();
  for (const paragraph of descendants(root).filter(({ tag }) => tag === 'w:p')) {
    const runs = descendants(paragraph, ({ tag }) => tag === 'w:r').filter((one) => one.tag === 'w:r' || isMark(one));
    markAmong(runs, replacements, count);
  }
  if (replacements.size > 0) rewrite(root, (one) => replacements.get(one) ?? one);
}

function markAmong(runs: Element[], replacements: Map<Element, Element[]>, count: () => void): void {
  const texts = runs.map(textOf);
  const whole = texts.join('');
  const found = Array.from(locateTokens(whole), (one) => {
    count();
    return one;
  });
  let [from, next] = [0, 0];
  for (const [index, run] of runs.entries()) {
    const to = from + (texts[index]?.length ?? 0);
    const content = contentOf(run);
    if (content && from < to && (found[next]?.start ?? to) < to) {
      const format = formatOf(run);
      const words = (text: string) => {
        const attributes = { 'xml:space': 'preserve' };
        return text ? [runWith(format, { ...copyWith(content, []), attributes, text })] : [];
      };
      const pieces: Element[] = [];
      let at = from;
      for (let one = found[next]; one && one.start < to; one = found[++next]) {
        const { token, start, end } = one;
        if (start >= from) {
          pieces.push(...words(whole.slice(at, start)));
          pieces.push(
            ...(token.type === 'text' ? words(token.text) : [mark(`#${token.type}`, token.name, { format })]),
          );
        }
        at = end;
        if (end > to) break;
      }
      replacements.set(run, [...pieces, ...words(whole.slice(at, to))]);
    }
    from = to;
  }
}

/** A placeholder can hold a picture's anchor, which Word puts anywhere, but no tab, break or field. */
function textOf(run: Element): string {
  const content = contentOf(run);
  if (content?.tag === 'w:t') return content.text;
  return content && ['w:drawing', 'w:pict', 'AlternateContent', 'w:softHyphen'].includes(content.tag) ? '' : '\n';
}
