import {
  appendFileSync,
  closeSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  utimesSync,
  writeSync,
} from 'node:fs';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { writeZip } from '../../../src/core/zip.ts';
import { scratch, sha256 } from '../../support/folders.ts';
import { all, openIn } from '../../support/library.ts';
import { contract } from '../../support/pdf.ts';
import { watchIn } from './support.ts';

const passwords = ['secret'];
function withInbox() {
  const at = scratch();
  mkdirSync(at('inbox/empty'), { recursive: true });
  return at;
}

test('new files, subfolders, zips and replacements are each sealed once', async () => {
  const at = withInbox();
  const old = at.write('inbox/old.pdf', contract('one'));
  utimesSync(old, 1e9, 1e9);
  const watch = await watchIn(at, at('inbox'), { passwords, unpack: true, evidence: at('inbox/evidence') });
  await watch.until('inbox/old.pdf: sealed');

  at.write('inbox/empty/deep/new.pdf', contract('new'));
  at.write('inbox/all.zip', await writeZip([['in.pdf', contract('zipped')]]));
  at.write('inbox/notes.txt', 'Hello');
  utimesSync(at.write('inbox/old.pdf', contract('two')), 1e9, 1e9);

  await watch.until(
    ...['old.pdf', 'old.pdf', 'empty/deep/new.pdf', 'all.zip/in.pdf'].map((name) => `inbox/${name}: sealed`),
  );
  await expect.poll(() => watch.skipped).toEqual([{ file: at('inbox/notes.txt'), reason: 'It is not a PDF.' }]);
  await expect(watch.stop()).resolves.toBeUndefined();
  expect(await all(watch.chancery.jobs.list())).toHaveLength(4);
});

test('a stalled upload gets no job, and is sealed when the rest comes', async () => {
  const at = withInbox();
  const [cut, renamed] = [contract('cut'), contract('renamed')];
  const watch = await watchIn(at, at('inbox'), { passwords }, { watchStallTime: '300ms' });

  at.write('inbox/cut.pdf', cut.subarray(0, cut.lastIndexOf('startxref')));
  at.write('inbox/renamed.pdf.filepart', renamed);
  await expect.poll(() => watch.skipped.map(({ reason }) => reason).join()).toContain('cut short');
  expect(await all(watch.chancery.jobs.list())).toEqual([]);
  appendFileSync(at('inbox/cut.pdf'), cut.subarray(cut.lastIndexOf('startxref')));
  renameSync(at('inbox/renamed.pdf.filepart'), at('inbox/renamed.pdf'));

  await watch.until('inbox/cut.pdf: sealed', 'inbox/renamed.pdf: sealed');
  expect(watch.results.map(({ inputSha256 }) => inputSha256).sort()).toEqual([cut, renamed].map(sha256).sort());
});

test('a file that is written over just as its batch starts gets no job until it is whole again', async () => {
  const at = withInbox();
  const next = contract('next');
  for (const name of ['a', 'b']) at.write(`inbox/${name}.pdf`, contract(name));
  let batches = 0;
  const onStart = () => void (batches++ === 0 && at.write('inbox/a.pdf', next.subarray(0, -30)));
  const watch = await watchIn(at, at('inbox'), { passwords, onStart });
  await watch.until('inbox/b.pdf: sealed');

  appendFileSync(at('inbox/a.pdf'), next.subarray(-30));

  await watch.until('inbox/a.pdf: sealed', 'inbox/b.pdf: sealed');
  expect(watch.results[1].inputSha256).toBe(sha256(next));
  expect(await all(watch.chancery.jobs.list())).toHaveLength(2);
});

test.runIf(process.platform === 'linux')('a file that looks whole waits while its writer has it open', async () => {
  const at = withInbox();
  const watch = await watchIn(at, at('inbox'), { passwords });
  const fd = openSync(at('inbox/open.pdf'), 'w');
  writeSync(fd, contract('open'));
  at.write('inbox/later.pdf', contract('later'));
  await watch.until('inbox/later.pdf: sealed');

  writeSync(fd, '% a further revision\n%%EOF\n');
  closeSync(fd);

  await watch.until('inbox/later.pdf: sealed', 'inbox/open.pdf: sealed');
  expect(watch.results[1].inputSha256).toBe(sha256(readFileSync(at('inbox/open.pdf'))));
});

test('a changed password file opens what was locked, in a zip too', async () => {
  const at = withInbox();
  at.write('inbox/a.pdf', contract('a'));
  at.write('inbox/b.zip', await writeZip([['b.pdf', contract('b')]]));
  const watch = await watchIn(at, at('inbox'), { passwordFile: at.write('passwords.txt', 'wrong'), unpack: true });
  const locked = ['inbox/a.pdf: wrong_password', 'inbox/b.zip/b.pdf: wrong_password'];
  await watch.until(...locked);

  at.write('passwords.txt', 'wrong\nsecret');

  await watch.until(...locked, 'inbox/a.pdf: sealed', 'inbox/b.zip/b.pdf: sealed');
});

test('a half-saved list stops nothing for good, and its new rows and columns reach the report', async () => {
  const at = scratch();
  for (const name of ['a', 'b', 'two/c', 'two/d']) at.write(`${name}.pdf`, contract(name));
  const list = at.write('list.csv', 'file,password,id\na.pdf,secret,A\n');
  const report = () => parse(readFileSync(at('report.csv')), { bom: true, columns: true });
  const watch = await watchIn(at, list, { report: at('report.csv') });
  await watch.until('a.pdf: sealed');

  at.write('list.csv', 'file,password,id\na.pdf,secret,A\nb.pdf,"sec');
  await expect.poll(() => watch.notices.join()).toContain('The watch goes on');
  at.write('list.csv', 'file,password,id,job\na.pdf,secret,A\nb.pdf,secret,B,Plumbing\ntwo,secret,C\n');

  await watch.until('a.pdf: sealed', 'b.pdf: sealed', 'two/c.pdf: validation_failed', 'two/d.pdf: validation_failed');
  await watch.stop();
  const lines = report();
  expect(lines.filter(({ result }) => result !== 'skipped')).toMatchObject(
    watch.results.map(({ id, jobId }) => ({ id, job: jobId })),
  );
  expect(readFileSync(at('report.csv'), 'utf8')).toContain(',B,Plumbing,');

  const again = await watchIn(at, list, { report: at('report.csv') });
  await again.until(
    'a.pdf: replayed',
    'b.pdf: replayed',
    'two/c.pdf: validation_failed',
    'two/d.pdf: validation_failed',
  );
  await again.stop();
  expect(report()).toEqual(lines);
});

test('a folder that vanishes keeps no other waiting, and only its news is sealed when it is back', async () => {
  const at = withInbox();
  at.write('mount/a.pdf', contract('a'));
  const watch = await watchIn(at, [at('mount'), at('inbox')], { passwords });
  await watch.until('mount/a.pdf: sealed');

  renameSync(at('mount'), at('away'));
  at.write('inbox/b.pdf', contract('b'));
  await watch.until('mount/a.pdf: sealed', 'inbox/b.pdf: sealed');
  at.write('away/c.pdf', contract('c'));
  renameSync(at('away'), at('mount'));

  await watch.until('mount/a.pdf: sealed', 'inbox/b.pdf: sealed', 'mount/c.pdf: sealed');
  expect(watch.notices).toEqual([`The folder ${at('mount')} is not there. Waiting for it.`]);
});

test('a mistake that is there at the start is refused', async () => {
  const at = withInbox();
  const chancery = await openIn(at);

  await expect(chancery.watch(at('inbx'))).rejects.toThrow('no file or folder');
  await expect(chancery.watch(at('inbox'), { passwordFile: at('none') })).rejects.toThrow('Cannot read');
  await expect(chancery.watch(at('inbox'), { exec: ' ' })).rejects.toThrow('empty command');
  await expect(chancery.watch(at('inbox'), { report: at('report.xlsx') })).rejects.toThrow('name a .csv');
  await expect(chancery.watch(at('inbox'), { report: at.write('a.csv', 'a,b') })).rejects.toThrow('something else');
});
