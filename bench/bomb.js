import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { deflateSync } from 'node:zlib';
import { CHANCERY, here, measure, printRow } from './measure.js';

/** How quickly, and in how much memory, an object stream that inflates to 1 GB is refused. */
export function bomb() {
  const folder = here('.data/bomb');
  const data = deflateSync(Buffer.alloc(1e9, ' ').fill('1 0 <</Type/Catalog>>', 0, 21));
  const head = `%PDF-1.7\n2 0 obj\n<</Type/ObjStm/N 1/First 4/Filter/FlateDecode/Length ${data.length}>>\nstream\n`;
  const body = Buffer.concat([Buffer.from(head), data, Buffer.from('\nendstream\nendobj\n')]);
  const xref =
    '3 0 obj\n<</Type/XRef/Size 4/Index[1 2]/W[1 1 1]/Root 1 0 R/Length 6>>\nstream\n\x02\x02\0\x01\x09\0\nendstream\nendobj\n';
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/bomb.pdf`, Buffer.concat([body, Buffer.from(`${xref}startxref\n${body.length}\n%%EOF\n`)]));

  const run = measure([...CHANCERY, 'seal', `${folder}/bomb.pdf`, '--data', `${folder}/data`, '--json'], { status: 1 });
  console.log('\nAn object stream that inflates to 1 GB');
  printRow('chancery seal', run, JSON.parse(run.stdout).errorClass);
  rmSync(folder, { recursive: true });
}
