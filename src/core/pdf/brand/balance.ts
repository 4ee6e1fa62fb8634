import { hash } from 'node:crypto';
import { Recent } from '../../recent.ts';
import { unlessDamaged } from '../damage.ts';
import { type Document, Stream } from '../document/document.ts';
import { exceeded, LIMITS } from '../limits.ts';
import { type PdfValue, Ref } from '../syntax/objects.ts';
import { operator, scanOperators } from './operators.ts';

/** A page's content streams, and the operators that must follow them to get back to the state they began in. */
interface Balanced {
  streams: PdfValue[];
  closing: string;
}

/** In the order in which they are closed. */
const PAIRS = [
  { closer: 'ET', openers: ['BT'], deepest: 1 },
  { closer: 'EMC', openers: ['BMC', 'BDC'], deepest: Infinity },
  { closer: 'Q', openers: ['q'], deepest: Infinity },
];
const NESTING = new Map(
  PAIRS.flatMap(({ closer, openers, deepest }, kind) =>
    [closer, ...openers].map((name) => [operator(name), { kind, deepest, opens: name !== closer }] as const),
  ),
);
const BUILDS_PATH = new Set(['m', 'l', 'c', 'v', 'y', 'h', 're', 'W', 'W*'].map(operator));
const SEPARATOR = Buffer.from('\n');
/** By the digest of content that needs no mending, since many packets hold the same pages. */
const closings = new Recent<string>(1024);

/**
 * Content is rewritten only if it closes what it never opened, or ends in the middle of something. Viewers pass over
 * both, but either would reach the operators put around it.
 */
export function balance(document: Document, contents: PdfValue | undefined): Balanced {
  const streams = document.list(contents).filter((entry) => entry instanceof Ref && document.stream(entry));
  const key = unlessDamaged(() => keyOf(document, streams));
  const known = key === undefined ? undefined : closings.get(key);
  if (known !== undefined) return { streams, closing: known };
  const content = unlessDamaged(() => joined(document, streams));
  if (!content) return { streams, closing: '' };

  const depths = PAIRS.map(() => 0);
  let last = 0;
  let mended = false;
  const end = scanOperators(content, (code, from, to) => {
    last = code;
    const nesting = NESTING.get(code);
    if (!nesting) return;
    const depth = (depths[nesting.kind] ?? 0) + (nesting.opens ? 1 : -1);
    if (depth >= 0) depths[nesting.kind] = Math.min(depth, nesting.deepest);
    else {
      content.fill(' ', from, to);
      mended = true;
    }
  });

  const closers = PAIRS.map(({ closer }, kind) => `${closer}\n`.repeat(depths[kind] ?? 0));
  const closing = (BUILDS_PATH.has(last) ? 'n\n' : '') + closers.join('');
  if (mended || content.toString('latin1', end).trim() !== '') {
    return { streams: [document.add(Stream.of(content.subarray(0, end)))], closing };
  }
  if (key !== undefined && closing.length < 100) closings.set(key, closing);
  return { streams, closing };
}

/** Only for the usual content, which is one compressed stream. */
function keyOf(document: Document, streams: PdfValue[]): string | undefined {
  const only = streams.length === 1 ? document.stream(streams[0]) : undefined;
  const isUsual = only?.dict.get('Filter') === 'FlateDecode' && !only.dict.has('DecodeParms');
  return isUsual ? hash('sha256', only.data()) : undefined;
}

function joined(document: Document, streams: PdfValue[]): Buffer {
  const pieces: Buffer[] = [];
  let length = 0;
  for (const stream of streams.flatMap((entry) => document.stream(entry) ?? [])) {
    const piece = document.decoded(stream);
    length += piece.length;
    if (length > LIMITS.inflatedBytes) throw exceeded('inflatedBytes');
    pieces.push(piece, SEPARATOR);
  }
  return Buffer.concat(pieces);
}
