import assert from 'node:assert';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { Scope } from '../../src/core/letters/scope.ts';
import { fillLetter } from '../../src/core/letters/word/fill.ts';
import { readLetter } from '../../src/core/letters/word/read.ts';
import { parseMail } from '../../src/core/mail.ts';
import { readTable } from '../../src/core/sheets/table.ts';
import { openZip } from '../../src/core/zip.ts';
import { bytesInMemory } from '../../src/intake/containers/bytes.ts';
import { safePath } from '../../src/intake/containers/names.ts';
import { openZipContainer } from '../../src/intake/containers/zip.ts';
import { outlineMarkdown, surveyMarkdown } from '../../src/kinds/packet/markdown.ts';
import { sha256 } from '../support/folders.ts';
import { MEMBERS, makeSamples, PASSWORD, spoil } from './office-files.ts';
import { randomFrom, runs } from './random.ts';

const { seed: first, numRuns } = runs(100);
const REJECTIONS = ['unreadable', 'validation_failed', 'limit_exceeded', 'wrong_password'];
const fields = {
  ...{ Name: '<planted/> *A* #x', Address: 'One\nTwo', Link: 'https://school.example/', Bursary: '5', date: 'Today' },
  fees: ['a', 'b'].map((Item) => ({ Item, Amount: '1' })),
};

async function readRoster(bytes) {
  const locales = { numbers: 'de-DE', dates: 'en-GB' };
  const { header, rows } = await readTable({ bytes, wanted: ['Name', 'Email'], locales });
  for (const cell of [...header, ...rows.flatMap(({ cells }) => [...cells])]) assert.equal(typeof cell, 'string');
  assert(rows.every(({ number }) => Number.isSafeInteger(number) && number > 0));
}

const assertSafe = (name) => assert.doesNotMatch(safePath(name), /^\/|(^|\/)\.\.(\/|$)|\0/);

/** Each throws a rejection, or asserts that what it read makes sense. */
const READERS = {
  csv: readRoster,
  xlsx: readRoster,
  async markdown(bytes) {
    outlineMarkdown(bytes);
    const letter = { path: '', bytes: Uint8Array.from(bytes), size: bytes.length, sha256: sha256(bytes) };
    const setting = { packet: { documents: [], fields }, look: undefined, time: 0 };
    surveyMarkdown({ id: 'letter' }, { letter, images: new Map() }, setting).surveyed.open();
  },
  async docx(bytes) {
    const filled = await fillLetter(await readLetter(bytes), new Scope(fields));
    const zip = await openZip(filled.docx, { what: 'letter', members: 99, inflatedBytes: 2 ** 26 }).catch(
      assert.ifError,
    );
    for (const name of zip.names) assert.doesNotMatch(String(await zip.read(name)), /<planted/);
  },
  async zip(bytes) {
    const { entries } = await openZipContainer(bytesInMemory(bytes));
    for (const { name, read } of entries) {
      assertSafe(name);
      const content = await read((use) => use([PASSWORD, 'plain']), text);
      assert(Object.values(MEMBERS).includes(content), 'A member was given with other bytes than it had.');
    }
  },
  async mail(bytes) {
    for (const { name } of (await parseMail({ bytes })).attachments) assertSafe(name);
  },
};

test(`each of ${numRuns} spoiled rosters, letters and containers is read or rejected`, { timeout: 0 }, async () => {
  const samples = await makeSamples();
  const faults = new Map();
  const outcomes = {};
  for (const [format, read] of Object.entries(READERS)) {
    for (const sample of samples[format]) await read(Buffer.from(sample));
    outcomes[format] = {};
    for (let seed = first; seed < first + numRuns; seed++) {
      const random = randomFrom(`${format} ${seed}`);
      const outcome = await read(await spoil(format, random.pick(samples[format]), random)).then(
        () => 'result',
        (error) => {
          const fault = error.stack.split('\n', 5).join('\n');
          if (!REJECTIONS.includes(error.errorClass) && !faults.has(fault)) faults.set(fault, `SEED=${seed} ${format}`);
          return error.errorClass;
        },
      );
      outcomes[format][outcome] = (outcomes[format][outcome] ?? 0) + 1;
    }
  }
  if (process.env.CASES) console.table(outcomes);
  expect([...faults].map(([fault, replay]) => `${replay}: ${fault}`).join('\n\n')).toBe('');
  // Mutations that spoiled every file would test little.
  for (const { result } of numRuns < 100 ? [] : Object.values(outcomes)) expect(result).toBeGreaterThan(numRuns / 20);
});
