import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createClient } from '../../src/client/index.ts';
import { inspect } from '../../src/index.ts';
import { jobIds, started } from '../http/fixtures.ts';
import { commandIn } from '../support/command.ts';
import { filesHolding, scratch } from '../support/folders.ts';
import { drawing, field, formPdf } from '../support/forms.ts';
import { contract, text } from '../support/pdf.ts';
import { docx, p } from '../support/word.ts';

const FORM = formPdf([
  [
    field('pupil', { TU: text('Full name'), Ff: 2, MaxLen: 40, value: 'MARKER' }),
    field('print', { FT: '/Btn', Ff: 2 ** 16 }),
  ],
  [
    field('land', { FT: '/Ch', Ff: 2 ** 17, Opt: [[text('pl'), text('Poland')], text('Peru')] }),
    field('bus', { FT: '/Btn', AP: { N: { On: drawing('').N } } }),
    field('fee', { format: 'AFNumber_Format(2, 0, 0, 0, "", true)' }),
  ],
]);
const LETTER = 'Dear {name}\n\n![Crest](crest.png)\n\n{#fees}{amount}{/fees}';

test("the command lists a form's fields and a letter's placeholders, and makes no installation", async () => {
  const at = scratch();
  const chancery = commandIn(at);
  expect((await chancery('inspect', at.write('form.pdf', FORM))).stdout.split('\n')).toEqual([
    'FIELD  TYPE       PAGE  DETAILS',
    'pupil  text       1     Full name; required; up to 40 characters; now "MARKER"',
    'land   combo box  2     options: "pl" (Poland), "Peru"',
    'bus    check box  2     options: "On"',
    'fee    text       2     number format',
    '',
  ]);
  expect((await chancery('inspect', at.write('offer.md', LETTER))).stdout).toBe(
    '{name}\n{#fees}\n{amount} in {#fees}\nimage crest.png\n',
  );
  expect(existsSync(at('data'))).toBe(false);
});

test('the command takes a password, and names the file that it cannot open', async () => {
  const at = scratch();
  const chancery = commandIn(at, { env: { SECRET: 'open' } });
  at.write('locked.pdf', contract('MARKER', 'open'));
  expect(await chancery('inspect', 'locked.pdf')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^locked.pdf: .*password/),
  });
  expect((await chancery('inspect', 'locked.pdf', '--json', '--password-env', 'SECRET')).lines).toEqual([
    { kind: 'form', fields: [] },
  ]);
});

test('the service answers as the library does, and stores nothing', async () => {
  const { at, url, app } = await started();
  const client = createClient({ url, token: app.token });
  const files = { 'form.pdf': FORM, 'offer.md': Buffer.from(LETTER), 'offer.docx': await docx(p('Dear {name}')) };
  for (const [name, bytes] of Object.entries(files)) {
    const answer = await client.inspect(name, bytes);
    expect(answer).toEqual(await inspect(at.write(name, bytes)));
    expect(JSON.stringify(answer)).toMatch(/"name":"(pupil|name)"/);
  }
  await expect(client.inspect('form.pdf', Buffer.from('Not one'))).rejects.toMatchObject({ status: 422 });
  expect([await jobIds(app), filesHolding(at('data'), 'MARKER')]).toEqual([[], []]);
});
