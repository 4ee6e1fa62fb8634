import { isDeepStrictEqual } from 'node:util';
import { encryptor } from '../support/encrypt.ts';
import { makePdf, syntax, text } from '../support/pdf.ts';
import { copyOf, mutateBytes, mutateLayout, mutateObjects, mutatePacked } from './mutations.ts';
import { SIGNED, SPECIMENS } from './specimens.ts';

const ENCRYPTIONS = [{ revision: 2 }, { revision: 3 }, { revision: 4, aes: false }, { revision: 4 }, { revision: 5 }];

/** A damaged PDF, whose password is "secret" if it has one, and values for its fields. */
export function mutantOf(random) {
  const kind = random.pick([...Object.keys(SPECIMENS), 'rich', 'form', 'signed']);
  const { objects: sound, fields = {} } = SPECIMENS[kind];
  const objects = copyOf(sound);
  const level = random.pick(['objects', 'objects', 'objects', 'bytes', 'both', 'layout', 'layout']);
  if (level === 'objects' || level === 'both')
    random.repeat(kind === 'rich' ? 16 : 6, () => mutateObjects(objects, random));

  const changed = Object.entries(objects).filter(([number, object]) => !isDeepStrictEqual(object, sound[number]));
  let bytes = kind === 'signed' ? withUpdate(SIGNED, changed) : written(objects, changed, random);
  if (level === 'layout') random.repeat(2, () => (bytes = mutateLayout(bytes, random)));
  else if (level !== 'objects') {
    if (random.oneIn(4)) bytes = mutatePacked(bytes, random);
    random.repeat(4, () => (bytes = mutateBytes(bytes, random)));
  }
  return { kind, bytes, fields };
}

function written(objects, changed, random) {
  const layout = random.pick(['table', 'stream', 'hybrid']);
  const updates = random.oneIn(4) ? [Object.fromEntries(changed)] : [];
  if (!random.oneIn(3)) return makePdf({ objects, layout, updates });
  // Revision 6 differs from 5 only in a hash, which is slow on purpose.
  const encryption = { ...(random.oneIn(50) ? { revision: 6 } : random.pick(ENCRYPTIONS)) };
  if (random.oneIn(3)) {
    const holder = { 1: encryptor(encryption).dictionary };
    mutateObjects(holder, random);
    encryption.dictionary = holder[1]?.stream ? {} : holder[1];
  }
  return makePdf({ objects, layout, updates, encryption });
}

/** Appends objects as a revision, which leaves the signatures before it intact. */
function withUpdate(pdf, entries) {
  if (entries.length === 0) return pdf;
  let whole = pdf.toString('latin1');
  const [, trailer, previous] = /<<(.*)>>\s*startxref\s+(\d+)/s.exec(whole.slice(whole.lastIndexOf('trailer')));
  const rows = entries.map(([number, object]) => {
    const row = `${number} 1\n${String(whole.length).padStart(10, '0')} 00000 n \n`;
    const body = object?.stream
      ? `${syntax({ Length: object.data.length, ...object.dict })}\nstream\n${object.data.toString('latin1')}\nendstream`
      : syntax(object);
    whole += `${number} 0 obj\n${body}\nendobj\n`;
    return row;
  });
  const entriesOfTrailer = trailer.replace(/\/Prev \d+/, `/Prev ${previous}`);
  return text(`${whole}xref\n${rows.join('')}trailer\n<<${entriesOfTrailer}>>\nstartxref\n${whole.length}\n%%EOF\n`);
}
