import { deflateSync, inflateSync } from 'node:zlib';
import { stream, text } from '../support/pdf.ts';

const words = (list) => list.split(/\s+/);

const NUMBERS = words(`0 1 -1 2 3 7 8 16 40 128 255 256 65535 65536 16777216 2147483647 2147483648 4294967296
  -2147483649 281474976710656 9007199254740991 99999999999999999999999 0.5 -0.0000001 1.5 1e308 1e-320 ${'9'.repeat(400)}`);
const FAR_NUMBERS = [2 ** 24, 2 ** 32 - 1, 2 ** 32, 2 ** 48, 2 ** 53 - 2];
const TOKENS = words(`<< >> [ ] ( ) < > / % \\ # R obj endobj stream endstream xref trailer startxref null true
  q Q BT ET BI ID EI BDC EMC Do Tf cm <!-- <![CDATA[ &#0; &x; </rdf:RDF> \0 \xff \xfe\xff`);
/** What the reader looks for, beyond what the specimens hold. */
const NAMES =
  words(`Length Filter DecodeParms Crypt Identity FlateDecode LZWDecode Predictor Columns Colors Extends ObjStm
  XRef Prev XRefStm Size Index Encrypt ID Version Extensions Metadata OutputIntents DestOutputProfile OpenAction AA
  Next Perms DocMDP FieldMDP UR3 Reference Lock DSS VRI Sig ByteRange NeedsRendering XFA Collection Rotate UserUnit
  CropBox TrimBox Kids Parent Resources QuadPoints InkList Popup IRT RD Vertices VP Namespaces NS Stm AS Configs RBGroups
  OCMD VE ColorSpace Shading SD XYZ FitR GoToR Hide ResetForm MaxLen Opt RV __proto__ constructor`);

const isContainer = (value) => typeof value === 'object' && value !== null && !Buffer.isBuffer(value);

export function copyOf(value) {
  if (!isContainer(value)) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, copyOf(entry)]));
}

/** Every place that holds a value, as its holder and its key there. */
function placesIn(holder) {
  return Object.entries(holder).flatMap(([key, value]) => [
    [holder, key],
    ...(isContainer(value) ? placesIn(value.stream ? value.dict : value) : []),
  ]);
}

/** Changes one value among `objects`, which remain PDF syntax. */
export function mutateObjects(objects, random) {
  const { pick, below } = random;
  const places = placesIn(objects);
  if (places.length === 0) return;
  const [holder, key] = pick(places);
  const old = holder[key];
  const numbers = Object.keys(objects);
  const fresh = random.oneIn(12) ? pick(FAR_NUMBERS) : 200 + below(100);
  const anyName = () => (random.oneIn(2) ? pick(NAMES) : pick(places)[1]);
  const indirect = (value) => {
    objects[fresh] = value;
    return `${fresh} 0 R`;
  };
  const anyValue = () =>
    pick([
      () => pick(NUMBERS),
      () => `/${anyName()}`,
      () => `${pick(numbers)} 0 R`,
      () => `${pick(numbers)} 0 R`,
      () => pick([null, true, [], {}, text(''), text('\xfe\xff\xd8'), [[]], [null], '/', `${pick(NUMBERS)} 0 R`]),
      () => indirect(pick([`${fresh} 0 R`, [`${fresh} 0 R`], { [key]: `${fresh} 0 R` }, stream({}, 'q')])),
      () => Array.from({ length: pick([1, 2, 4, 6]) }, () => pick(NUMBERS)),
      () => (([from, name]) => (from[name]?.stream ? null : copyOf(from[name])))(pick(places)),
    ])();

  if (old?.stream && !random.oneIn(4)) {
    if (random.oneIn(4)) old.dict[anyName()] = anyValue();
    else old.data = mutateBytes(old.data, random);
  } else if (Buffer.isBuffer(old) && random.oneIn(2)) holder[key] = mutateBytes(old, random);
  else if (/^-?[\d.]+$/.test(typeof old === 'object' ? '' : old) && random.oneIn(2)) holder[key] = pick(NUMBERS);
  else if (Array.isArray(old) && random.oneIn(2)) old.splice(below(old.length), below(2), ...copyOf(old.slice(0, 2)));
  else if (isContainer(old) && !Array.isArray(old) && random.oneIn(2)) (old.dict ?? old)[anyName()] = anyValue();
  else if (typeof old === 'string' && random.oneIn(12)) holder[key] = old.replace(/0(?= R)/, pick(NUMBERS));
  else if (random.oneIn(6)) holder[key] = indirect(old);
  else if (random.oneIn(5)) Array.isArray(holder) ? holder.splice(key, 1) : delete holder[key];
  else holder[key] = anyValue();
}

/** One change to a file, a stream or a string. Half keep its length, so that a cross-reference stays right. */
export function mutateBytes(bytes, { pick, below, oneIn }) {
  const whole = bytes.toString('latin1');
  // A file's end says where everything else is, and the padding of a signature says nothing.
  let at = oneIn(4) ? Math.max(whole.length - below(400), 0) : below(whole.length);
  for (let tries = 0; tries < 9 && whole.startsWith('0'.repeat(16), at); tries++) at = below(whole.length);
  const splice = (start, length, added) => text(whole.slice(0, start) + added + whole.slice(start + length));
  const replace = (pattern, change) => {
    const match = pattern.exec(whole.slice(at));
    return match ? splice(at + match.index, match[0].length, change(match[0])) : bytes;
  };
  const token = pick(TOKENS);
  return pick([
    () => splice(at, 1, String.fromCharCode(below(256))),
    () => splice(at, 1, String.fromCharCode(whole.charCodeAt(at) ^ (1 << below(8)))),
    () => splice(at, token.length, token),
    () => replace(/\d/, () => String(below(10))),
    () => replace(/\d+/, (digits) => pick(NUMBERS).padStart(digits.length, '0')),
    () => replace(/\d+/, () => pick(NUMBERS)),
    () => replace(/\/\w+/, (name) => `/${pick(NAMES)}`.padEnd(name.length)),
    () => replace(/>>/, () => `/${pick(NAMES)} ${pick(NUMBERS)}${pick(['', ' 0 R'])}>>`),
    () => splice(at, 0, ` ${token}`.repeat(pick([1, 1, 3, 1000]))),
    () => splice(at, pick([1, below(40), below(400), whole.length]), ''),
    () => splice(at, 0, whole.slice(below(whole.length)).slice(0, below(400))),
  ])();
}

/** Changes what the first object stream inflates to, unless it is encrypted or gone. */
export function mutatePacked(bytes, random) {
  const pattern = /(?<=\/Length )\d+( \/Type \/ObjStm[^>]*>>\nstream\n)(x\x9c.*?)(?=\nendstream)/s;
  const changed = bytes.toString('latin1').replace(pattern, (_, between, data) => {
    const packed = deflateSync(mutateBytes(inflateSync(text(data)), random));
    return packed.length + between + packed.toString('latin1');
  });
  return text(changed);
}

/** Changes a number that says how the file is laid out, or gives its last trailer another entry. */
export function mutateLayout(bytes, { pick, oneIn }) {
  const whole = bytes.toString('latin1');
  const value = pick([...NUMBERS, '1 0 R', '4 0 R', 'null', '[]', '[1 2]', '<<>>', '(a)']);
  if (oneIn(2)) {
    const key = pick(words('Size Size Size Prev XRefStm Root Info Info ID Encrypt W Index Filter'));
    return text(whole.replace(/^.*\/ID ?\[[^\]]*\]/s, (before) => `${before} /${key} ${value}`));
  }
  const found = pick([
    [...whole.matchAll(/(?<=\/(Size|Prev|XRefStm|N|First|Length|W|Index|ByteRange) \[?(\d+ )?)\d+/g)],
    [...whole.matchAll(/\b\d{1,9}(?= (\d+ )?obj\n)/g)],
  ]);
  const { index = 0, 0: old = '' } = pick(found) ?? {};
  return text(whole.slice(0, index) + pick(NUMBERS) + whole.slice(index + old.length));
}
