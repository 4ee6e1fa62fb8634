import { invalid } from '../../errors.ts';
import { normalised } from '../../pdf/forms/names.ts';
import { tokenise } from '../placeholders.ts';
import { contentOf, formatOf, isStory, type Mark, type MergeSwitches, mark, runWith } from './marks.ts';
import { attribute, damaged, descendants, type Element, element, rewrite } from './xml.ts';

/** A field of Word's (ECMA-376 Part 1 §17.16). */
interface Field {
  instruction: string;
  /** The runs of its instruction and its three field characters. */
  frame: Element[];
  result: Element[];
  isInResult: boolean;
  /** The kinds of the fields in its instruction. */
  inner: string[];
}

const kinds = (list: string) => new Set(list.split(' '));
/** What LibreOffice works out. Every other field prints what Word last showed, so none can fetch anything. */
const LIVE = kinds(
  'PAGE NUMPAGES SECTION SECTIONPAGES DATE TIME HYPERLINK REF PAGEREF NOTEREF SEQ TOC SYMBOL EQ FORMCHECKBOX FORMDROPDOWN LISTNUM AUTONUM AUTONUMLGL AUTONUMOUT',
);
const LINKS = kinds('INCLUDETEXT INCLUDEPICTURE INCLUDE IMPORT LINK DDE DDEAUTO');
const OF_MAIL_MERGE = kinds(
  'ADDRESSBLOCK GREETINGLINE NEXT NEXTIF SKIPIF MERGEREC MERGESEQ MERGEBARCODE ASK FILLIN DATABASE',
);

const CASES: Record<string, (text: string) => string> = {
  upper: (text) => text.toUpperCase(),
  lower: (text) => text.toLowerCase(),
  caps: (text) => text.toLowerCase().replace(/(?<![\p{L}\p{M}\p{N}'’])\p{L}/gu, (first) => first.toUpperCase()),
  firstcap: (text) => text.replace(/\p{L}/u, (first) => first.toUpperCase()),
};

/** A quoted argument, a switch or a bare word. */
const WORDS = /["“]((?:\\.|[^"”\\])*)["”]?|(\\.)|[^\s"“\\]+/g;

function wordsOf(instruction: string): { text: string; isSwitch: boolean }[] {
  return [...instruction.matchAll(WORDS)].map(([written, quoted, flag]) => ({
    text: quoted?.replace(/\\(["\\])/g, '$1') ?? written,
    isSwitch: flag !== undefined,
  }));
}

/** Gives each simple field the form of a complex one. */
export function unfoldFields(root: Element): void {
  rewrite(root, (one) => {
    if (one.tag !== 'w:fldSimple') return one;
    const format = formatOf(one.children.find(({ tag }) => tag === 'w:r'));
    const character = (type: string) => runWith(format, element('w:fldChar', [], { 'w:fldCharType': type }));
    const code = { ...element('w:instrText', [], { 'xml:space': 'preserve' }), text: attribute(one, 'instr') ?? '' };
    return [character('begin'), runWith(format, code), character('separate'), ...one.children, character('end')];
  });
}

/** Turns merge fields into marks, and fields that are not live into their text. Gives whether one is a formula. */
export function settleFields(root: Element): boolean {
  const replacements = new Map<Element, Element[]>();
  let hasFormula = false;
  for (const field of [root, ...descendants(root).filter(isStory)].flatMap(fieldsIn)) {
    const { instruction, frame, result, inner } = field;
    const kind = kindOf(field);
    if (OF_MAIL_MERGE.has(kind)) {
      throw invalid(`The letter has Word's ${kind} field, which cannot be filled. Write merge fields in its place.`);
    }
    const isComputed = kind === 'IF' || kind === 'COMPARE';
    if (inner.includes('MERGEFIELD') || (isComputed && tokenise(instruction).some(({ type }) => type !== 'text'))) {
      throw invalid(
        `The letter's ${kind} field depends on a value, and cannot be worked out. Write {#name}…{/name} around optional text, or give the result as a value.`,
      );
    }
    if (LINKS.has(kind) && result.length === 0) {
      throw invalid(`The letter's ${kind} field is only a link, and links are not followed. Paste in what it names.`);
    }
    hasFormula ||= kind === '=' || (isComputed && inner.length > 0 && !inner.every((one) => /PAGE/.test(one)));
    const leadsToFile =
      kind === 'HYPERLINK' && !/^(\\l|https?:|mailto:|tel:)/i.test(wordsOf(instruction)[1]?.text ?? '');
    if (LIVE.has(kind) && inner.length === 0 && !leadsToFile) continue;
    for (const run of frame) replacements.set(run, []);
    if (kind !== 'MERGEFIELD') continue;
    for (const run of result) replacements.set(run, []);
    replacements.set(frame[0] as Element, [mergeMark(field)]);
  }
  if (replacements.size > 0) rewrite(root, (one) => replacements.get(one) ?? one);
  return hasFormula;
}

const kindOf = ({ instruction }: Field) => /^\s*(=|[^\s"\\]*)/.exec(instruction)?.[1]?.toUpperCase() ?? '';

/** Each after those inside it. */
function fieldsIn(story: Element): Field[] {
  const [open, closed]: [Field[], Field[]] = [[], []];
  for (const run of descendants(story, isStory)) {
    const content = contentOf(run);
    if (!content) continue;
    const type = content.tag === 'w:fldChar' ? attribute(content, 'fldCharType') : undefined;
    if (type === 'begin') open.push({ instruction: '', frame: [], result: [], isInResult: false, inner: [] });
    const field = open.at(-1);
    if (!field) continue;
    if (open.length > 20) throw damaged();
    for (const one of open) {
      const isFrame = !one.isInResult || (one === field && (type !== undefined || content.tag === 'w:instrText'));
      (isFrame ? one.frame : one.result).push(run);
    }
    if (!field.isInResult) field.instruction += content.text;
    if (type === 'separate') field.isInResult = true;
    if (type !== 'end') continue;
    closed.push(field);
    open.pop();
    for (const outer of open) if (!outer.isInResult) outer.inner.push(kindOf(field));
  }
  if (open.length > 0) throw damaged();
  return closed;
}

/** §17.16.5.35. Word formats the value as the field's code, or as its last result if it says MERGEFORMAT. */
function mergeMark({ instruction, frame, result, inner }: Field): Mark {
  const [, first, ...rest] = wordsOf(instruction);
  const name = normalised(first?.text.replace(/[\s_]+/g, ' ') ?? '');
  if (name === '' || first?.isSwitch || inner.length > 0)
    throw invalid('A merge field in the letter has no name. In Word, insert it again.');
  const merge: MergeSwitches = { before: '', after: '', cases: [] };
  let model = frame.find((run) => contentOf(run)?.text.trim());
  for (let word = rest.shift(); word; word = rest.shift()) {
    const flag = word.text.toLowerCase();
    if (flag === '\\m' || flag === '\\v') continue;
    if (!word.isSwitch)
      throw invalid(`The merge field "${name}" has more words after its name. Put the name in quotes.`);
    const argument = rest.shift()?.text ?? '';
    const style = flag === '\\*' ? argument.toLowerCase() : '';
    if (flag === '\\b') merge.before = argument;
    else if (flag === '\\f') merge.after = argument;
    else if (Object.hasOwn(CASES, style)) merge.cases.push(CASES[style] as MergeSwitches['cases'][number]);
    else if (style === 'mergeformat') model = result[0] ?? model;
    else if (style !== 'charformat') {
      throw invalid(
        `The merge field "${name}" has the switch ${word.text} ${argument}, which cannot be applied to text. Remove it, and write the value as it should print.`,
      );
    }
  }
  return mark('#value', name, { format: formatOf(model), merge });
}
