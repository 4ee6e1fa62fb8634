import { unlessDamaged } from '../damage.ts';
import { type Document, Stream } from '../document/document.ts';
import type { Page } from '../document/pages.ts';
import { END, Lexer } from '../syntax/lexer.ts';
import { asDict, asNumber, Verbatim } from '../syntax/objects.ts';
import { parseValue } from '../syntax/parser.ts';

/** What drawing on top of a page has to know of its content. */
interface Survey {
  /** How many more states it has saved than restored: at its end, and at the least. */
  depth: number;
  leastDepth: number;
  /** Above every marked-content identifier in it. */
  nextMark: number;
}

export function surveyOf(document: Document, page: Page): Survey {
  const survey = { depth: 0, leastDepth: 0, nextMark: 0 };
  for (const part of document.list(page.dict.get('Contents'))) {
    const stream = document.stream(part);
    if (stream) unlessDamaged(() => scan(document.decoded(stream), survey));
  }
  return survey;
}

/** Draws last, and in the page's first graphics state, whatever its content leaves behind. */
export function drawOnTop(document: Document, page: Page, { depth, leastDepth }: Survey, content: string): void {
  const saves = 1 - leastDepth;
  page.dict.set('Contents', [
    document.add(Stream.of('q\n'.repeat(saves))),
    ...document.list(page.dict.get('Contents')),
    document.add(Stream.of(`\n${'Q\n'.repeat(saves + depth)}${content}`)),
  ]);
}

function scan(content: Buffer, survey: Survey): void {
  for (const lexer = new Lexer(content); lexer.peek() !== END; ) {
    const token = parseValue(lexer);
    const operator = token instanceof Verbatim ? token.text : undefined;
    if (operator === 'q') survey.depth++;
    else if (operator === 'Q') survey.leastDepth = Math.min(survey.leastDepth, --survey.depth);
    else if (operator === 'ID') skipImageData(lexer);
    else survey.nextMark = Math.max(survey.nextMark, (asNumber(asDict(token)?.get('MCID')) ?? -1) + 1);
  }
}

/** An inline image need not state its length. It ends at an EI that is followed by text, not by more binary data. */
function skipImageData(lexer: Lexer): void {
  const { bytes } = lexer;
  let end = bytes.indexOf('EI', lexer.position);
  while (end !== -1 && !/^[\0\s>]EI(\s[\s -~]*)?$/.test(bytes.toString('latin1', end - 1, end + 10))) {
    end = bytes.indexOf('EI', end + 2);
  }
  lexer.position = end === -1 ? bytes.length : end + 2;
}
