import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { verify } from '../../../src/index.ts';
import { commandIn } from '../../support/command.ts';
import { decrypt } from '../../support/decrypt.ts';
import { filesIn, scratch, sha256 } from '../../support/folders.ts';
import { openIn } from '../../support/library.ts';
import { contract, makePdf } from '../../support/pdf.ts';
import { needing } from '../../support/programs.ts';

const own = {
  name: 'own',
  outputFormat: '7',
  decrypt: async ({ bytes, passwords }) => decrypt(bytes, passwords).bytes,
};
const passwords = ['wrong', 'pässword'];
const locked = contract('MARKER-TEXT', 'pässword', 6);

describe.each([
  { name: 'builtin', decryptor: 'builtin', it: test },
  { name: 'qpdf', decryptor: 'qpdf', it: needing('qpdf') },
  { name: 'own', decryptor: own, it: test },
])('the $name decryptor', ({ name, decryptor, it }) => {
  it('gives the same bytes in either workspace, and is named in evidence that reproduces', async () => {
    const results = [];
    for (const workspace of ['memory', 'disk']) {
      const at = scratch();
      const chancery = await openIn(at);
      const input = at.write('a.pdf', locked);
      await chancery.seal(input, { passwords, decryptor, workspace, out: at('out'), evidence: at('evidence') });
      results.push(readFileSync(at('out/a.pdf'), 'latin1'));
      const key = await chancery.keys.export();
      expect(await verify(at('evidence'), { key, input, passwords, decryptor: own })).toMatchObject([
        { verified: true, statement: { predicate: { decryptor: { name } } } },
      ]);
    }
    expect(results[0]).toContain('(MARKER-TEXT) Tj');
    expect(results[1]).toBe(results[0]);
  });

  it('seals a plain file as it is, and gives bad input its class and no output', async () => {
    const at = scratch();
    const files = { plain: makePdf(), locked: contract(), half: locked.subarray(0, 900), text: 'hello' };
    const inputs = Object.entries(files).map(([name, bytes]) => at.write(`${name}.pdf`, bytes));
    expect(await (await openIn(at)).seal(inputs, { passwords, decryptor, out: at('out') })).toMatchObject([
      { resultSha256: sha256(files.plain) },
      { errorClass: 'wrong_password' },
      { errorClass: 'malformed_pdf' },
      { errorClass: 'not_pdf' },
    ]);
    expect(filesIn(at('out'))).toEqual(['plain.pdf']);
  });
});

test('a result that is still encrypted is rejected', async () => {
  const at = scratch();
  const decryptor = { ...own, decrypt: async ({ bytes }) => bytes };
  const results = await (await openIn(at)).seal(at.write('a.pdf', locked), { decryptor });
  expect(results).toMatchObject([{ errorClass: 'validation_failed' }]);
});

test('a reproduction that differs from what was signed is not exported', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const input = at.write('a.pdf', locked);
  await chancery.seal(input, { passwords, decryptor: own });
  const drifted = { ...own, decrypt: async () => makePdf() };
  const results = await chancery.seal(input, { decryptor: drifted, out: at('out') });
  expect(results).toMatchObject([{ errorClass: 'validation_failed' }]);
  expect(filesIn(at('out'))).toEqual([]);
});

needing('qpdf')("the password is in neither qpdf's arguments nor its environment", async () => {
  const at = scratch();
  const real = execFileSync('/bin/sh', ['-c', 'command -v qpdf'], { encoding: 'utf8' }).trim();
  chmodSync(at.write('bin/qpdf', `#!/bin/sh\n{ echo "$@"; env; } >>${at('seen')}\nexec ${real} "$@"\n`), 0o755);
  const chancery = commandIn(at, { env: { PATH: `${at('bin')}:${process.env.PATH}`, GIVEN: 'secret' } });
  const run = await chancery('seal', at.write('a.pdf', contract()), '--decryptor', 'qpdf', '--password-env', 'GIVEN');
  expect(run.status).toBe(0);
  expect(readFileSync(at('seen'), 'utf8')).toContain('--decrypt');
  expect(readFileSync(at('seen'), 'utf8')).not.toMatch(/secret|736563726574/);
});
