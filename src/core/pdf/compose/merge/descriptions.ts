import type { Document } from '../../document/document.ts';
import { type Claim, withoutClaims } from '../../metadata/xmp.ts';
import type { Dict } from '../../syntax/objects.ts';
import { textOf } from '../../syntax/text.ts';
import { picked, setUnlessEmpty } from '../graph.ts';
import { claimsIn, setXmp } from '../identity.ts';
import { type Input, WHOLE_FILE } from './input.ts';

const OPENING = ['OpenAction', 'PageLayout', 'PageMode', 'ViewerPreferences'];

/** The first document says what the result is called and how it opens. It conforms only to what all of them do. */
export function mergeDescriptions(result: Document, inputs: Input[]): void {
  const [first, ...others] = inputs;
  if (!first) return;
  const { catalog } = result;
  for (const [key, value] of picked(first.catalog, OPENING)) catalog.set(key, value);
  if (others.length > 0) result.dict(catalog.get('ViewerPreferences'))?.delete('PrintPageRange');
  if (first.info) result.trailer.set('Info', result.add(first.info));
  setUnlessEmpty(catalog, 'Lang', inputs.find((input) => input.catalog.has('Lang'))?.catalog.get('Lang'));
  const extensions = inputs.flatMap((input) => [...(result.dict(input.catalog.get('Extensions')) ?? [])]);
  setUnlessEmpty(catalog, 'Extensions', new Map(extensions));
  setUnlessEmpty(
    catalog,
    'Requirements',
    inputs.flatMap((input) => result.list(input.catalog.get('Requirements'))),
  );
  for (const input of inputs) {
    for (const [key, value] of picked(input.catalog, WHOLE_FILE)) catalog.set(key, value);
    resolveAddresses(result, input);
  }

  const intentsAgree = mergeIntents(result, first, others);
  const xmp = result.content(first.catalog.get('Metadata'));
  if (xmp)
    setXmp(result, others.length > 0 ? withoutClaims(xmp, untrueClaims(result, xmp, others, intentsAgree)) : xmp);
}

/** An output intent says what every page's device colours mean. Gives whether no document lost one. */
function mergeIntents(result: Document, first: Input, others: Input[]): boolean {
  const intentsOf = ({ catalog }: Input) => result.dicts(catalog.get('OutputIntents'));
  const common = intentsOf(first).filter((intent) =>
    others.every((other) => intentsOf(other).some((candidate) => isSameIntent(result, intent, candidate))),
  );
  setUnlessEmpty(result.catalog, 'OutputIntents', common);
  return [first, ...others].every((input) => intentsOf(input).length === common.length);
}

function isSameIntent(result: Document, one: Dict, other: Dict): boolean {
  if (result.resolve(one.get('S')) !== result.resolve(other.get('S'))) return false;
  const [a, b] = [one, other].map((intent) => {
    const profile = intent.get('DestOutputProfile');
    return result.stream(profile) ? result.content(profile) : result.resolve(intent.get('OutputConditionIdentifier'));
  });
  return Buffer.isBuffer(a) && Buffer.isBuffer(b) && a.equals(b);
}

function untrueClaims(result: Document, xmp: Buffer, others: Input[], intentsAgree: boolean): Claim[] {
  const claims = claimsIn(xmp);
  const kinds = Object.keys(claims) as Claim[];
  const theirs = kinds.length > 0 ? others.map(({ catalog }) => claimsIn(result.content(catalog.get('Metadata')))) : [];
  return kinds.filter(
    (kind) => (kind === 'pdfa' && !intentsAgree) || theirs.some((their) => their[kind] !== claims[kind]),
  );
}

/** A relative address is read against its own document's base (ISO 32000-2 §12.6.4.8), and a file has only one. */
function resolveAddresses(result: Document, { catalog, dicts }: Input): void {
  const base = textOf(result.resolve(result.dict(catalog.get('URI'))?.get('Base')));
  for (const action of base === undefined ? [] : dicts) {
    const address = textOf(result.resolve(action.get('URI')));
    if (address !== undefined && !URL.canParse(address) && URL.canParse(address, base)) {
      action.set('URI', Buffer.from(new URL(address, base).href));
    }
  }
}
