import { deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { JobError } from '../../src/index.ts';
import { commandIn } from '../support/command.ts';
import { filesHolding, scratch } from '../support/folders.ts';
import { all, openIn, watchedSigner } from '../support/library.ts';
import { contract, makePdf, page, stream, text } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';

const passwords = ['secret'];
const producedBy = (producer, revision) =>
  makePdf({
    objects: { ...page('MARKER'), 6: { Producer: text(producer) } },
    encryption: { revision, user: 'secret' },
  });

needing('qpdf')('the decryptors agree, group by group, and the report tells nothing of a document', async () => {
  const at = scratch();
  at.write('in/MARKER-1.pdf', producedBy('iText 5.5, licensed to MARKER Ltd', 4));
  at.write('in/MARKER-2.pdf', producedBy('iText 7', 4));
  at.write('in/MARKER-3.pdf', producedBy('MARKER payroll', 6));
  at.write('in/MARKER-4.pdf', contract('MARKER', 'other', 3));
  at.write('in/MARKER-5.pdf', 'MARKER');
  at.write('passwords.txt', 'secret');
  const chancery = commandIn(at);
  const run = (...flags) => chancery('canary', 'in', ...flags);

  const [json, readable] = [await run('--password-file', 'passwords.txt', '--json'), await run()];
  const group = (producer, cipher, errorClass, documents) => ({
    producer,
    cipher,
    errorClasses: [errorClass, errorClass],
    difference: null,
    documents,
  });
  const groups = [
    group('itext', 'AES-128', null, 2),
    group('other', 'AES-256', null, 1),
    group('unknown', 'RC4-128', 'wrong_password', 1),
    group('unknown', 'unknown', 'not_pdf', 1),
  ];
  expect(json.lines).toEqual([{ decryptors: ['builtin', 'qpdf'], documents: 5, compared: 3, differing: 0, groups }]);
  expect([json.status, readable.status]).toEqual([0, 1]);
  expect(readable.stdout).toContain('Nothing could be compared');
  expect([json, readable].map(({ stdout, stderr }) => stdout + stderr).join()).not.toMatch(/MARKER|secret/);
  expect(filesHolding(at('data'), 'MARKER')).toEqual([]);
});

const usual = page('MARKER');
const compressed = stream({ Filter: '/FlateDecode' }, deflateSync(usual[4].data));
const renumbered = { ...usual, 3: { ...usual[3], Contents: '9 0 R' }, 4: { Unused: 1 }, 9: compressed };

test.each([
  [null, 'is stored otherwise', () => makePdf({ objects: renumbered, layout: 'stream' })],
  ['streams', 'draws other text', () => makePdf({ objects: { ...page('OTHER'), 6: usual[6] } })],
  ['strings', 'has another title', () => makePdf({ objects: { ...usual, 6: page('OTHER')[6] } })],
  ['structure', 'is rotated', () => makePdf({ objects: { ...usual, 3: { ...usual[3], Rotate: 90 } } })],
  ['pages', 'has lost a page', () => makePdf({ objects: { ...usual, 2: { ...usual[2], Kids: [], Count: 0 } } })],
  ['outcome', 'is an error', () => Promise.reject(new JobError('malformed_pdf', 'MARKER'))],
])('the difference is %s when the other result %s', async (difference, _, result) => {
  const at = scratch();
  const signer = watchedSigner();
  const chancery = await openIn(at, {}, { signer });
  const decryptors = ['builtin', { name: 'mine', outputFormat: '1', decrypt: async () => result() }];
  const report = await chancery.canary(at.write('a.pdf', contract('MARKER')), { passwords, decryptors });
  expect(report).toMatchObject({ differing: difference ? 1 : 0, groups: [{ difference }] });
  expect(JSON.stringify(report)).not.toContain('MARKER');
  expect([await all(chancery.jobs.list()), signer.calls]).toEqual([[], []]);
});
