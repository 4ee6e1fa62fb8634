import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { streamZip } from '../../../src/adapters/system/zip-stream.ts';
import { scratch } from '../../support/folders.ts';
import { needing } from '../../support/programs.ts';

async function* each(members) {
  yield* members;
}
const zipOf = (members) => buffer(streamZip(each(members), new Date(2026, 2, 4, 5, 6, 8)));

needing('7z')('7-Zip reads members of many chunks, of none, and with Zip64 fields', async () => {
  const at = scratch();
  const chunks = [randomBytes(70_000), Buffer.alloc(0), Buffer.alloc(90_000, 'a')];
  const members = [
    { name: 'a/Zoë.pdf', size: 160_000, chunks },
    { name: 'empty', size: 0, chunks: [] },
    { name: 'said to be large', size: 2 ** 32, chunks },
  ];
  at.write('all.zip', await zipOf(members));
  execFileSync('7z', ['x', `-o${at('out')}`, at('all.zip')], { env: { ...process.env, LC_ALL: 'C.UTF-8' } });
  for (const { name, chunks } of members)
    expect(readFileSync(at(`out/${name}`)).equals(Buffer.concat(chunks))).toBe(true);
  expect(String(execFileSync('7z', ['l', at('all.zip')]))).toContain('2026-03-04 05:06:08');
});

needing('7z')('more members than a plain zip can count are all listed', async () => {
  const at = scratch();
  at.write(
    'all.zip',
    await zipOf(Array.from({ length: 65_536 }, (_, name) => ({ name: `${name}`, size: 0, chunks: [] }))),
  );
  expect(String(execFileSync('7z', ['t', at('all.zip')]))).toMatch(/Everything is Ok\s+Files: 65536/);
});

test('a member that fails ends the stream with its error', async () => {
  function* chunks() {
    yield Buffer.from('a');
    throw new Error('The vault is gone.');
  }
  await expect(zipOf([{ name: 'a', size: 2, chunks: chunks() }])).rejects.toThrow('The vault is gone.');
});
