import { operator, scanOperators } from '../../brand/operators.ts';
import { unlessDamaged } from '../../damage.ts';
import { END, Lexer } from '../../syntax/lexer.ts';
import { parseValue } from '../../syntax/parser.ts';

/** A resource by its category and its name, such as `['Font', 'F1']`. */
export type Use = [category: string, name: string];

/** The operators that name a resource (ISO 32000-2 §7.8.3). ID stands for a whole inline image. */
const CATEGORIES = new Map(
  Object.entries({
    Do: 'XObject',
    Tf: 'Font',
    gs: 'ExtGState',
    sh: 'Shading',
    cs: 'ColorSpace',
    CS: 'ColorSpace',
    ID: 'ColorSpace',
    scn: 'Pattern',
    SCN: 'Pattern',
    BDC: 'Properties',
    DP: 'Properties',
  }).map(([name, category]) => [operator(name), category]),
);

/** The resources that a content stream asks for, each once. */
export function usesIn(content: Buffer): Use[] {
  const uses = new Map<string, Use>();
  let operandsStart = 0;
  scanOperators(content, (code, start, end) => {
    const category = CATEGORIES.get(code);
    if (category) {
      const names = namesIn(content.subarray(operandsStart, start));
      // The first operand of marked content is its tag.
      for (const name of names.slice(category === 'Properties' ? 1 : 0))
        uses.set(`${category}/${name}`, [category, name]);
    }
    operandsStart = end;
  });
  return [...uses.values()];
}

function namesIn(operands: Buffer): string[] {
  const names: string[] = [];
  unlessDamaged(() => {
    for (const lexer = new Lexer(operands); lexer.peek() !== END; ) {
      const value = parseValue(lexer);
      for (const entry of Array.isArray(value) ? value : [value]) if (typeof entry === 'string') names.push(entry);
    }
  });
  return names;
}
