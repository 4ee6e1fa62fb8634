import { copyFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { verify } from '../../../src/index.ts';
import { commandIn } from '../../support/command.ts';
import { scratch } from '../../support/folders.ts';
import { openIn } from '../../support/library.ts';
import { contract } from '../../support/pdf.ts';

async function sealed(evidence) {
  const at = scratch();
  const chancery = await openIn(at);
  at.write('in/a.pdf', contract());
  await chancery.seal(at('in'), { passwords: ['secret'], out: at('out'), evidence: at(evidence) });
  const key = at.write('key.pem', await chancery.keys.export());
  const failures = async (paths, options) =>
    (await verify(paths, { key, ...options })).filter(({ verified }) => !verified).map(({ evidence }) => evidence);
  return { at, key, failures };
}

test('each PDF without evidence is named, in the folders of the evidence, the results and the originals', async () => {
  const { at, key, failures } = await sealed('evidence');
  const folders = { file: at('out'), input: at('in'), passwords: ['secret'] };
  expect(await failures(at('evidence'), folders)).toEqual([]);
  const strays = ['evidence/b.pdf', 'in/c.pdf', 'out/deep/D.PDF'].map((name) => at.write(name, contract(name)));
  copyFileSync(at('in/a.pdf'), at('out/original.pdf'));

  expect(await failures(at('evidence'), folders)).toEqual([...strays, at('out/original.pdf')]);
  expect(await failures(at('evidence/a.evidence.json'), folders)).toEqual([]);
  expect(await commandIn(at)('verify', 'evidence', '--key', key, '--file', 'out')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('out/deep/D.PDF: NOT VERIFIED. No evidence covers this PDF.'),
  });
});

test('a PDF beside its evidence is covered by its content, not by its name', async () => {
  const { at, failures } = await sealed('out');
  expect(await failures(at('out'))).toEqual([]);
  at.write('out/a.pdf', contract('other'));
  expect(await failures(at('out'))).toEqual([at('out/a.pdf')]);
});

test('an original beside its evidence is covered, and so is a result in another named folder', async () => {
  const { at, failures } = await sealed('in');
  expect(await failures([at('in'), at('out')])).toEqual([]);
  expect(await failures(at('out'))).toEqual([at('out/a.pdf')]);
});
