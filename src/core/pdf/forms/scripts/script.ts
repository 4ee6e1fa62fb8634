import { unlessDamaged } from '../../damage.ts';
import type { Document } from '../../document/document.ts';
import type { Dict, PdfValue } from '../../syntax/objects.ts';
import { textOf } from '../../syntax/text.ts';
import type { Field } from '../fields.ts';

// A form's JavaScript is read, and never run.

export interface Token {
  kind: 'string' | 'number' | 'word' | 'sign';
  /** A string's is its value. */
  text: string;
  start: number;
  end: number;
}

export interface Script {
  source: string;
  /** Without comments and semicolons. */
  tokens: Token[];
}

export type Argument = string | number | boolean;

/** A longer script counts as one that could do anything. */
const LONGEST_SCRIPT = 256 * 1024;
const TOKEN =
  /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|(["'])((?:\\.|(?!\1)[^\\\r\n])*)\1?|((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)|([\w$]+)|([^\s;])/gi;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t' };
const UNREADABLE = parse('eval()');

/** Any number of fields may share one script. */
const parsed = new WeakMap<object, Script>();

export function scriptOf(document: Document, action: Dict): Script | undefined {
  const stream = document.stream(action.get('JS'));
  const code = stream ?? document.resolve(action.get('JS'));
  if (code === null || typeof code !== 'object') return undefined;
  let script = parsed.get(code);
  if (!script) {
    const bytes = stream ? unlessDamaged(() => document.decoded(stream)) : code;
    script = Buffer.isBuffer(bytes) && bytes.length <= LONGEST_SCRIPT ? parse(textOf(bytes) ?? '') : UNREADABLE;
    parsed.set(code, script);
  }
  return script;
}

/** The script that calculates or formats a field (ISO 32000-2 §12.6.3). */
export function scriptFor(field: Field, trigger: 'C' | 'F'): Script | undefined {
  const { document } = field;
  for (const holder of [field.dict, ...field.widgets]) {
    const action = document.dict(document.dict(holder.get('AA'))?.get(trigger));
    if (action && document.list(action.get('Next')).length > 0) return UNREADABLE;
    const script = action && scriptOf(document, action);
    if (script?.tokens.length) return script;
  }
  return undefined;
}

function parse(source: string): Script {
  const tokens: Token[] = [];
  for (const { 0: all, 2: string, 3: number, 4: word, 5: sign, index: start } of source.matchAll(TOKEN)) {
    const kind = string !== undefined ? 'string' : number ? 'number' : word ? 'word' : sign && 'sign';
    if (kind)
      tokens.push({ kind, text: string === undefined ? all : unescaped(string), start, end: start + all.length });
  }
  return { source, tokens };
}

function unescaped(literal: string): string {
  return literal.replace(/\\(u[\da-fA-F]{4}|x[\da-fA-F]{2}|.)/g, (_, code: string) =>
    code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code),
  );
}

/** If the tokens from `at` on are these words and signs, the position after them. */
export function after(tokens: Token[], at: number, ...texts: string[]): number | undefined {
  const follow = texts.every(
    (text, index) => tokens[at + index]?.text === text && tokens[at + index]?.kind !== 'string',
  );
  return follow ? at + texts.length : undefined;
}

/** A script that is nothing but one call with plain arguments. */
export function callIn({ tokens }: Script): { name: string; values: Argument[] } | undefined {
  const [name] = tokens;
  if (!name || !after(tokens, 1, '(') || !after(tokens, tokens.length - 1, ')')) return undefined;
  const values: Argument[] = [];
  for (const [index, { kind, text }] of tokens.slice(2, -1).entries()) {
    if (index % 2) {
      if (text !== ',') return undefined;
    } else if (kind === 'string') values.push(text);
    else if (kind === 'number') values.push(Number(text));
    else if (text === 'true' || text === 'false') values.push(text === 'true');
    else return undefined;
  }
  return { name: name.text, values };
}

/** Other fields may share the dictionary of actions. */
export function withoutCalculation(document: Document, actions: PdfValue | undefined): Dict | null {
  const others = [...(document.dict(actions) ?? [])].filter(([trigger]) => trigger !== 'C');
  return others.length > 0 ? new Map(others) : null;
}
