import { namesIn } from '../../compose/trees.ts';
import type { Document } from '../../document/document.ts';
import type { Dict } from '../../syntax/objects.ts';
import { after, type Script, scriptOf, type Token } from './script.ts';

/** A string in a script that names fields. Only AFSimple_Calculate takes several in one. */
interface Reference {
  token: Token;
  names: string[];
}

/** The fields that a script reads or sets. */
interface References {
  literals: Reference[];
  names: string[];
  /** Whether it makes up the name of a field as it runs. */
  computesNames: boolean;
  /** The functions that it calls, and that neither it nor a viewer defines. */
  calls: string[];
}

const BY_NAME = new Set(['getField', 'getNthFieldName', 'AFSimple_Calculate', 'eval', 'Function']);
const BUILT_IN = new Set(
  `if for while switch catch return function typeof with else Array Boolean Date Number RegExp String isFinite isNaN
  parseFloat parseInt AFMakeNumber AFSimple AFExtractNums AFParseDateEx`.split(/\s+/),
);

const known = new WeakMap<Script, References>();

export function referencesIn(script: Script): References {
  const references = known.get(script) ?? findReferences(script);
  known.set(script, references);
  return references;
}

/** What a calculation can read, itself or through the functions of its document's scripts. */
export interface Reach {
  names: string[];
  /** Whether it may read other fields too. */
  isOpen: boolean;
  usesFunctions: boolean;
}

/** The scripts that run when a document is opened (ISO 32000-2 §12.6.4.17). */
export function documentScripts(document: Document, catalog: Dict): Script[] {
  const entries = namesIn(document, document.dict(catalog.get('Names'))?.get('JavaScript'));
  return entries.flatMap(([, action]) => scriptOf(document, document.dict(action) ?? new Map()) ?? []);
}

/** A script that calls one of the document's functions counts as reading all that any of them does. */
export function reachGiven(library: Script[]): (script: Script) => Reach {
  const scripts = [...new Set(library)];
  const defined = new Set(scripts.flatMap(functionsIn));
  const escapes = ({ computesNames, calls }: References) => computesNames || calls.some((name) => !defined.has(name));
  const shared = scripts.map(referencesIn);
  const [names, isOpen] = [[...new Set(shared.flatMap((each) => each.names))], shared.some(escapes)];
  return (script) => {
    const own = referencesIn(script);
    return own.calls.length > 0
      ? { names: [...own.names, ...names], isOpen: isOpen || escapes(own), usesFunctions: true }
      : { names: own.names, isOpen: own.computesNames, usesFunctions: false };
  };
}

export function functionsIn({ tokens }: Script): string[] {
  return tokens.filter(({ kind }, at) => kind === 'word' && after(tokens, at - 1, 'function')).map(({ text }) => text);
}

function findReferences(script: Script): References {
  const { tokens } = script;
  const own = new Set(functionsIn(script));
  const [literals, calls] = [[] as Reference[][], new Set<string>()];
  let computesNames = false;
  for (const [at, { kind, text }] of tokens.entries()) {
    if (BY_NAME.has(text)) {
      const found = text === 'getField' ? fieldAt(tokens, at) : simpleCalculationAt(tokens, at);
      if (found) literals.push(found.literals);
      else computesNames = true;
    } else if (kind === 'word' && after(tokens, at + 1, '(') && !BUILT_IN.has(text) && !own.has(text)) {
      if (!after(tokens, at - 1, '.')) calls.add(text);
    }
  }
  const names = literals.flat().flatMap((literal) => literal.names);
  return { literals: literals.flat(), names, computesNames, calls: [...calls] };
}

/** `getField("name")`. */
export function fieldAt(tokens: Token[], at: number): { literals: [Reference]; end: number } | undefined {
  const [token, end] = [tokens[at + 2], after(tokens, at + 3, ')')];
  if (!after(tokens, at, 'getField', '(') || token?.kind !== 'string' || !end) return undefined;
  return { literals: [{ token, names: [token.text] }], end };
}

/** `AFSimple_Calculate("SUM", new Array("a", "b"))`, with its list also as `["a", "b"]` or `"a, b"`. */
export function simpleCalculationAt(tokens: Token[], at: number) {
  const [operation, list] = [tokens[at + 2], tokens[at + 4]];
  const isCall = after(tokens, at, 'AFSimple_Calculate', '(') && after(tokens, at + 3, ',');
  if (!isCall || operation?.kind !== 'string') return undefined;
  const literals: Reference[] = [];
  let next = after(tokens, at + 4, 'new', 'Array', '(') ?? after(tokens, at + 4, '[');
  if (next) {
    for (let token = tokens[next]; token?.kind === 'string'; token = tokens[next]) {
      literals.push({ token, names: [token.text] });
      next = after(tokens, next + 1, ',') ?? next + 1;
    }
    next = after(tokens, next, ')') ?? after(tokens, next, ']');
  } else if (list?.kind === 'string') {
    literals.push({ token: list, names: list.text.split(',').map((name) => name.trim()) });
    next = at + 5;
  }
  const end = next && after(tokens, next, ')');
  return end ? { operation: operation.text, literals, end } : undefined;
}

/** The script's source with other names for its fields, or nothing if none changes. */
export function withFieldsRenamed(script: Script, rename: (name: string) => string): string | undefined {
  let [source, position] = ['', 0];
  for (const { token, names } of referencesIn(script).literals) {
    if (names.every((name) => rename(name) === name)) continue;
    source += script.source.slice(position, token.start) + JSON.stringify(names.map(rename).join(', '));
    position = token.end;
  }
  if (position === 0) return undefined;
  // Acrobat's editor would write the script anew from this comment, which has the old names.
  return (source + script.source.slice(position)).replace(/^\s*\/\*\* BVCALC[\s\S]*?\*\//, '');
}
