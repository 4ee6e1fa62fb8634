import { balance } from '../brand/balance.ts';
import { operator, scanOperators } from '../brand/operators.ts';
import { type Document, Stream } from '../document/document.ts';
import type { Page } from '../document/pages.ts';

const BEGIN_MARKED = operator('BDC');

/** Above every marked-content identifier in a page's content. */
export function nextMarkOn(document: Document, page: Page): number {
  let next = 0;
  for (const part of document.list(page.dict.get('Contents'))) {
    const content = document.content(part) ?? Buffer.alloc(0);
    let operandsStart = 0;
    scanOperators(content, (code, start, end) => {
      const mark = code === BEGIN_MARKED && /\/MCID\s+(\d+)/.exec(content.toString('latin1', operandsStart, start));
      if (mark) next = Math.max(next, Number(mark[1]) + 1);
      operandsStart = end;
    });
  }
  return next;
}

/** Draws last, and in the page's first graphics state, whatever its content leaves behind. */
export function drawOnTop(document: Document, { dict: page }: Page, content: string): void {
  const { streams, closing } = balance(document, page.get('Contents'));
  page.set('Contents', [
    document.add(Stream.of('q\n')),
    ...streams,
    document.add(Stream.of(`\n${closing}Q\n${content}`)),
  ]);
}
