import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { writeZip } from '../../../src/core/zip.ts';
import { readEnding } from '../../../src/intake/watch/whole.ts';
import { mailWith } from '../../support/dovecot.ts';
import { scratch } from '../../support/folders.ts';
import { contract, makePdf } from '../../support/pdf.ts';
import { needing } from '../../support/programs.ts';

/** By how many bytes each start of the file falls short, among those that are not taken for partial. */
function unnoticedCuts(bytes, type) {
  const at = scratch();
  const endings = Array.from({ length: bytes.length + 1 }, (_, missing) => [
    missing,
    readEnding(at.write('file', bytes.subarray(0, bytes.length - missing)), type),
  ]);
  return Object.fromEntries(endings.filter(([, ending]) => ending !== 'partial'));
}

test('a PDF is partial wherever it is cut, but for its last line break', () => {
  expect(unnoticedCuts(contract(), 'pdf')).toEqual({ 0: 'whole', 1: 'doubtful' });
});

needing('qpdf')("a linearized PDF is partial at its first page's end marker", () => {
  const at = scratch();
  execFileSync('qpdf', ['--linearize', at.write('plain.pdf', makePdf()), at('fast.pdf')]);

  expect(unnoticedCuts(readFileSync(at('fast.pdf')), 'pdf')).toEqual({ 0: 'whole' });
});

needing('python3')('a zip is partial wherever it is cut, even at the end of a zip that is stored in it', async () => {
  const at = scratch();
  at.write('inner.zip', await writeZip([['a.txt', 'text']]));
  const script = "import zipfile\nwith zipfile.ZipFile('outer.zip', 'w') as z: z.write('inner.zip'); z.comment = b'Hi'";
  execFileSync('python3', ['-c', script], { cwd: at() });

  expect(unnoticedCuts(readFileSync(at('outer.zip')), 'zip')).toEqual({ 0: 'whole' });
  expect(readEnding(at('inner.zip'), 'zip')).toBe('whole');
});

test('a mail is partial until its last boundary', async () => {
  const mail = await mailWith({ 'a.pdf': Buffer.from('%PDF-') });

  expect(unnoticedCuts(mail, 'mail')).toEqual({ 0: 'whole', 1: 'doubtful', 2: 'doubtful' });
});

test('a file that was given its length first is partial, and one of another format is left to its job', () => {
  const at = scratch();
  const endingOf = (...parts) => readEnding(at.write('file', Buffer.concat(parts)), 'pdf');

  expect(endingOf(Buffer.alloc(500))).toBe('partial');
  expect(endingOf(contract().subarray(0, 300), Buffer.alloc(500))).toBe('partial');
  expect(endingOf(Buffer.from('<html>'))).toBe('doubtful');
  expect(endingOf(contract(), Buffer.from('<html>'))).toBe('doubtful');
});
