import { execFileSync } from 'node:child_process';
import { makePdf, page, stream } from './pdf.ts';
import { PATH } from './programs.ts';

/** A document whose pages show `${name}-1`, `${name}-2` and so on. */
export function pagesNamed(name, count, options = {}) {
  const objects = page(`${name}-1`);
  for (let number = 2; number <= count; number++) {
    objects[10 * number] = { ...objects[3], Contents: `${10 * number + 1} 0 R` };
    objects[10 * number + 1] = stream({}, `BT /F1 18 Tf 20 100 Td (${name}-${number}) Tj ET`);
    objects[2].Kids.push(`${10 * number} 0 R`);
  }
  objects[2].Count = count;
  return makePdf({ objects, ...options });
}

export const textIn = (path, ...options) =>
  execFileSync('pdftotext', [...options, path, '-'], { env: { PATH }, encoding: 'utf8' })
    .split(/\s+/)
    .filter(Boolean)
    .join(' ');

export const TEMPLATE = {
  name: 'northfield',
  version: 3,
  owner: 'Registry',
  reviewBy: '2999-01-01',
  footer: '{student} {part}/{parts} p{page}',
};

/** Writes the documents of the manual's packet, and gives the packet. */
export function enrolment(at, changes = {}) {
  for (const [name, pages] of Object.entries({ agreement: 2, fees: 1, forms: 3 })) {
    at.write(`${name}.pdf`, pagesNamed(`MARKER-${name}`, pages));
  }
  return {
    schemaVersion: 1,
    key: ['student-17', 'enrolment-204', 'v1'],
    documents: ['agreement', 'fees', 'forms'].map((id) => ({ id, file: at(`${id}.pdf`) })),
    expect: { documents: ['agreement', 'fees', 'forms'] },
    outputs: [
      { name: 'enrolment', merge: ['agreement', 'fees'] },
      {
        name: 'form',
        split: 'forms',
        total: 2,
        parts: [
          { number: 1, pages: '1-2' },
          { number: 2, pages: '3' },
        ],
      },
    ],
    ...changes,
  };
}

/** A packet of one document. */
export const single = (file, changes = {}) => ({
  schemaVersion: 1,
  key: 'k',
  documents: [{ id: 'only', file }],
  ...changes,
});

export const statementOf = ({ payload }) => JSON.parse(Buffer.from(payload, 'base64'));
