import { symlinkSync } from 'node:fs';
import { relative } from 'node:path';
import { expect, test } from 'vitest';
import { secretSources } from '../../src/adapters/secrets/sources.ts';
import { documentsIn, findSources } from '../../src/intake/files/documents.ts';
import { readList } from '../../src/intake/files/list.ts';
import { scratch } from '../support/folders.ts';

const CLEAN = 'file,password,id\na.pdf,sé1,007\nb c.pdf,"x,;""y",\n';
const read = async (content) =>
  (await readList(scratch().write('list.csv', content))).map(({ file, secrets, id }) => ({
    file,
    passwords: secrets[0].fetch().passwords,
    id,
  }));

test.each([
  ['clean', CLEAN],
  ['with a BOM and CRLF', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
  ['as UTF-16 with tabs', Buffer.from('\ufefffile\tpassword\tid\r\na.pdf\tsé1\t007\r\nb c.pdf\t"x,;""y"', 'utf16le')],
  ['with semicolons and a sep line', 'sep=;\nfile;password;id\na.pdf;sé1;007\nb c.pdf;"x,;""y";'],
  ['with a title and blank rows', `Contracts, 2026,\n,,\n${CLEAN.replace('007\n', '007\n\n,,\n')},,\n`],
  ['with other headers, in another order', 'ID, Note, PASSWORD, File Name\n007,,sé1,a.pdf\n,,"x,;""y",b c.pdf'],
])('a list %s gives the same rows', async (_, content) => {
  expect(await read(content)).toEqual([
    { file: 'a.pdf', passwords: ['sé1'], id: '007' },
    { file: 'b c.pdf', passwords: ['x,;"y'], id: undefined },
  ]);
});

test.each([
  ['a.pdf,HIDDEN\n', 'no header row'],
  ['file,PDF password\na.pdf,HIDDEN', 'name column 2 "password"'],
  ['file,passwrod\na.pdf,HIDDEN', 'name column 2 "password"'],
  ['file,password\na.pdf,HIDDEN,too', 'row 2 has more cells'],
  ['file,password\na.pdf,"HIDDEN\nb.pdf,x', 'never closed'],
  ['file,password\n,HIDDEN', 'row 2 names no file'],
  ['file,secret\na.pdf,HIDDEN\nb.pdf,vault:kv/b', 'row 2 names no secret'],
  ['file,id\na.pdf,1.23457E+11', 'a shortened number'],
  [Buffer.from('file,password\na.pdf,HIDDEN\xe9', 'latin1'), 'Line 2 is not UTF-8'],
])('the list %j is refused with its cause, and without its password', async (content, cause) => {
  const { message } = await read(content).catch((error) => error);
  expect(message).toContain(cause);
  expect(message).not.toContain('HIDDEN');
});

test('a password file is tried as written, without its BOM and line ends, and then trimmed', () => {
  const [source] = secretSources({ passwordFile: scratch().write('p.txt', '\ufeffone\r\n\r\n two \n"3"') });
  expect(source.fetch().passwords).toEqual(['one', ' two ', '"3"', 'two']);
});

function folder() {
  const at = scratch();
  const files = [
    'acme/a.pdf',
    'acme/deep/B.PDF',
    'acme/notes.txt',
    'acme/._a.pdf',
    'other/a.pdf',
    'x [1].pdf',
    'out/z.pdf',
  ];
  for (const name of files) at.write(`in/${name}`, '');
  const find = async (...inputs) => (await documentsIn(await findSources(inputs, { out: at('in/out') }))).documents;
  return { at, find, names: async (...inputs) => (await find(...inputs)).map(({ name }) => name) };
}

test('a folder gives its PDFs in any case and at any depth, once each, but none from --out', async () => {
  const { at, names } = folder();
  symlinkSync(at('in'), at('in/other/loop'));
  expect(await names(at('in'))).toEqual(['acme/a', 'acme/deep/B', 'other/a', 'x [1]']);
  await expect(names(at('in/out/z.pdf'))).rejects.toThrow('never read as input');
});

test("one row's glob gives its password to each match, with Windows separators too", async () => {
  const { at, find } = folder();
  const documents = await find(at.write('in/list.csv', 'file,password\nacme\\**\\*.pdf,one\nx [1].pdf,two'));
  const found = documents.map(({ name, secrets }) => `${name} ${secrets[0].fetch().passwords}`);
  expect(found).toEqual(['acme/a one', 'acme/deep/B one', 'x [1] two']);
});

test('files of one name take the folders that tell them apart', async () => {
  const { at, names } = folder();
  at.write('in/other/a.PDF', '');
  const hashed = expect.stringMatching(/^other\/a-[\da-f]{8}$/);
  expect(await names(at('in/acme'), at('in/other'))).toEqual(['acme/a', 'deep/B', hashed, hashed]);
});

test('a list whose own columns are named subject, from and secret gives the ids and passwords that it always gave', async () => {
  const { at, find } = folder();
  const list = at.write(
    'in/list.csv',
    `file,password,id,From,Secret,Subject,Subject
acme,one,,acme.example,no,,
acme/a.pdf,two,C-1,acme.example,yes,${'Of the lease. '.repeat(20)},x
other/*.pdf,,C-2,1 May 2026,no,,
other,three,,,,,`,
  );
  const found = (await find(list)).map(({ name, id, secrets }) => [
    name,
    id,
    secrets.flatMap((each) => each.fetch().passwords),
  ]);
  expect(found).toEqual([
    ['acme/a', 'C-1', ['one', 'two']],
    ['acme/deep/B', undefined, ['one']],
    ['other/a', 'C-2', ['three']],
  ]);
  const notices = [];
  await readList(list, { notice: (text) => notices.push(text) });
  for (const words of ['"secret" is not used', 'too long a subject', 'applies to no mail'])
    expect(notices.join()).toContain(words);
});

test('no column that may hold a password is carried', async () => {
  const hidden = ['Passphrase', 'Zip pass', 'zip_pwd', 'PDF PW', 'ZipPin', 'Shared secret', 'Kennwort', 'PassWord 2'];
  const list = `file,password,Shipping,Compass,${hidden}\na.pdf,x,sea,P1,${hidden.map(() => 'HIDDEN')}`;
  const [{ columns }] = await readList(scratch().write('list.csv', list));
  expect(columns).toEqual({ Shipping: 'sea', Compass: 'P1' });
});

test('a folder that is named with "./" has the same litter', async () => {
  const at = scratch();
  for (const name of ['a._b.pdf', '.DS_Store']) at.write(`in/${name}`, '');
  const { sources, skipped } = await findSources([`./${relative('.', at('in'))}`], {});
  expect([sources.map(({ name }) => name), skipped]).toEqual([['a._b.pdf'], []]);
});

test('a PDF under another extension, or an archive, is named even right beside a list', async () => {
  const at = scratch();
  for (const [name, text] of Object.entries({ 'a.pdf': '', scan: '%PDF-1.7', 'b.7z': '', 'notes.txt': '' }))
    at.write(name, text);
  const { skipped } = await findSources([at.write('list.csv', 'file\na.pdf')], {});
  expect(skipped).toEqual([
    { file: at('b.7z'), reason: expect.stringContaining('may hold PDFs') },
    { file: at('scan'), reason: expect.stringContaining('another extension') },
  ]);
});
