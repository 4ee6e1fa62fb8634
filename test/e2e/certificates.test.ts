import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { tasks } from '../../src/adapters/decryptors/tasks.ts';
import { openSources, withCandidates } from '../../src/adapters/secrets/keys.ts';
import { finished, packetForm } from '../http/fixtures.ts';
import { commandIn } from '../support/command.ts';
import { filesIn, scratch } from '../support/folders.ts';
import { makePdf, page, stream } from '../support/pdf.ts';
import { needing, PATH } from '../support/programs.ts';
import { form, serviceIn } from '../support/service.ts';

const SCRIPT = fileURLToPath(new URL('../support/for-certificate.py', import.meta.url));
const XMP =
  '<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/"/><?xpacket end="w"?>';
const test = needing('pyhanko', 'openssl', 'qpdf', 'pdftotext');
const OURS = ['--decrypt-key', 'ours.p12', '--password-file', 'passwords.txt'];

/** The keys `ours` and `theirs`, and the PDFs that pyHanko encrypts for `cases`. */
function setUp(cases) {
  const at = scratch();
  const sh = (script, ...args) =>
    execFileSync('sh', ['-ec', script, 'sh', ...args], { cwd: at(), env: { PATH }, stdio: 'pipe' }).toString();
  const objects = { ...page(), 7: stream({ Type: '/Metadata', Subtype: '/XML' }, XMP) };
  at.write('plain.pdf', makePdf({ objects: { ...objects, 1: { ...objects[1], Metadata: '7 0 R' } } }));
  at.write('passwords.txt', 'other\nphrase\n');
  sh(`for who in ours theirs; do
      openssl req -x509 -newkey rsa:1024 -nodes -subj /CN=$who -keyout $who.key -out $who.crt
    done
    openssl pkcs12 -export -inkey ours.key -in ours.crt -passout pass:phrase -out ours.p12
    { cat ours.crt; openssl pkey -in ours.key -aes256 -passout pass:phrase; } >ours.pem
    cat theirs.key theirs.crt >theirs.pem`);
  sh('"$(dirname "$(command -v pyhanko)")/python" "$@"', SCRIPT, JSON.stringify(cases));
  return { at, sh, chancery: commandIn(at) };
}

test('every handler, cipher and envelope opens, as qpdf and poppler judge', async () => {
  const cases = {
    s3: { v: 1, bytes: 5, s3: true, cipher: 'RC4-40' },
    s4: { v: 2, cipher: 'RC4-128' },
    rc4: { v: 4, aes: false, cipher: 'RC4-128' },
    aes128: { v: 4, cipher: 'AES-128' },
    aes256: {},
    clear128: { v: 4, metadata: false, cipher: 'AES-128' },
    clear256: { metadata: false },
    second: { to: [['theirs', 'ours']] },
    group: { to: [['theirs'], ['ours']] },
    attachment: { attachment: true },
    keyid: { cms: '-keyid -aes128' },
    oaep: { cms: '-aes192 -keyopt rsa_padding_mode:oaep' },
    oaep256: { cms: '-aes256 -keyopt rsa_padding_mode:oaep -keyopt rsa_oaep_md:sha256' },
    ...Object.fromEntries(
      ['des', 'des3', 'rc2-40', 'rc2-128', 'rc4'].map((name) => [`by-${name}`, { cms: `-${name}` }]),
    ),
  };
  const { at, sh, chancery } = setUp(cases);
  const files = Object.keys(cases).map((name) => `${name}.pdf`);
  const { lines } = await chancery('seal', ...files, ...OURS, '--out', 'out', '--evidence', 'ev', '--json');
  expect(Object.fromEntries(lines.map(({ file, reason }) => [file, reason]))).toEqual(
    Object.fromEntries(files.map((file) => [file, null])),
  );
  for (const [name, { cipher = 'AES-256' }] of Object.entries<{ cipher?: string }>(cases)) {
    const judged = sh('qpdf --check $1; pdftotext $1 -; pdfinfo -meta $1', `out/${name}.pdf`);
    expect(judged, name).toMatch(/not encrypted.*MARKER-TEXT.*x:xmpmeta/s);
    const { payload } = JSON.parse(readFileSync(at(`ev/${name}.evidence.json`), 'utf8'));
    expect(JSON.parse(atob(payload)).predicate.inputs[0].encryption).toEqual({ cipher, revision: 0 });
  }
  expect(sh('qpdf --show-attachment=note.txt out/attachment.pdf')).toBe('ATTACHED-TEXT');
});

test('a rejection names the certificate, and the same command with its key succeeds', async () => {
  const { at, sh, chancery } = setUp({ a: {} });
  const seal = (...flags) => chancery('seal', 'a.pdf', '--evidence', 'ev', '--json', ...flags);
  const serial = sh('openssl x509 -in ours.crt -noout -serial').trim().slice(7).toLowerCase();
  const reason = expect.stringMatching(new RegExp(`${serial}.*--decrypt-key`));
  for (const flags of [[], ['--decrypt-key', 'theirs.pem', '--decrypt-key', 'theirs.key']])
    expect((await seal(...flags)).lines).toMatchObject([{ errorClass: 'unsupported_encryption', reason }]);
  expect(await seal('--decrypt-key', 'theirs.pem', ...OURS)).toMatchObject({ status: 0 });

  at.write('key.pem', (await chancery('keys', 'export')).stdout);
  at.write('p.json', JSON.stringify({ schemaVersion: 1, key: 'k', documents: [{ id: 'a', file: 'a.pdf' }] }));
  const pem = ['--decrypt-key', 'ours.pem', '--password-file', 'passwords.txt'];
  expect(await chancery('verify', 'ev', '--key', 'key.pem', '--input', 'a.pdf', ...pem)).toMatchObject({ status: 0 });
  expect(await chancery('inspect', 'a.pdf', '--decrypt-key', 'ours.key')).toMatchObject({ status: 0 });
  expect(await chancery('packet', 'p.json', '--out', 'out', ...OURS)).toMatchObject({ status: 0 });
  expect(sh('pdftotext "$1" -', `out/${filesIn(at('out'))[0]}`)).toContain('MARKER-TEXT');
});

test('a key file that is of no use is refused with the cause, and a key goes only to its own documents', async () => {
  const { at } = setUp({ a: {} });
  const open = (...names) => openSources({ decryptKeys: names.map((name) => at(name)) });
  await expect(open('ours.p12')).rejects.toThrow('no password given opens');
  await expect(open('ours.pem')).rejects.toThrow('no password given opens');
  await expect(open('ours.crt')).rejects.toThrow('holds no private RSA key');
  await expect(open('plain.pdf')).rejects.toThrow('neither PKCS#12 nor PEM');

  const typed = ['typo', 'phrase'];
  const decryptKeys = [at('theirs.pem'), at('ours.p12')];
  const sources = await openSources({ decryptKeys, askPassword: async () => typed.shift() });
  const pool = { run: async (name, task) => tasks[name](task) } as never;
  function lent(name) {
    const input = { path: at(name), ...tasks.fingerprint({ path: at(name), maxSize: 1e6 }) };
    return withCandidates(pool, sources, { input, signal: new AbortController().signal }, async (all) => all.length);
  }
  expect([await lent('a.pdf'), await lent('plain.pdf')]).toEqual([1, 0]);
});

test('the service opens a PDF for the tenant that has the key, and for no other', async () => {
  const { at } = setUp({ a: {} });
  writeFileSync(at('phrase.txt'), 'phrase\n');
  const decryptKeys = [{ file: at('ours.p12'), passwordFile: at('phrase.txt') }];
  const { as } = await serviceIn(at, { settings: { tenants: { acme: { decryptKeys } } } });
  const [acme, other] = [await as('submitter', 'acme'), await as('submitter', 'other')];
  const file = readFileSync(at('a.pdf'));
  expect(await finished(acme, form({ file }), 'POST /v1/seals')).toMatchObject({ state: 'delivered' });
  expect(await finished(acme, packetForm({}, file))).toMatchObject({ state: 'delivered' });
  expect(await acme('POST /v1/inspections', form({ file }))).toMatchObject({ status: 200 });
  expect(await acme('POST /v1/previews', packetForm({}, file))).toMatchObject({ status: 200 });
  expect(await finished(other, form({ file }), 'POST /v1/seals')).toMatchObject({
    errorClass: 'unsupported_encryption',
  });
});
