import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, readlinkSync, utimesSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import { PNG } from 'pngjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { orUndefined } from '../../src/core/errors.ts';
import { reservedDiskBytes, unpurgedAttempts } from '../../src/engine/queries/attempts.ts';
import { reconcile } from '../../src/engine/reconcile.ts';
import { makePackets } from '../../src/intake/packet.ts';
import { preview } from '../../src/intake/uploads/preview.ts';
import { parsePacket } from '../../src/kinds/packet/schema.ts';
import { filesHolding, filesIn, scratch, sha256 } from '../support/folders.ts';
import { contextIn, openIn } from '../support/library.ts';
import { statementOf, TEMPLATE, textIn } from '../support/packets.ts';
import { NOTO, NOTO_CJK, needing } from '../support/programs.ts';
import {
  docx,
  field,
  footnotes,
  noteReference,
  officesUnder,
  p,
  picture,
  run,
  table,
  textBox,
} from '../support/word.ts';

const ONE = { libreOfficeProcesses: 1 };
const CREST = PNG.sync.write(new PNG({ width: 8, height: 4 }));
const packetOf = (key, letter, fields = {}, more = {}) => ({
  schemaVersion: 1,
  key,
  documents: [{ id: 'offer', letter }],
  fields,
  ...more,
});
const output = (program, ...args) => execFileSync(program, args, { encoding: 'utf8' });
const spellings = (text) => [text, Buffer.from(text, 'utf16le')];

/** The kernel's lines for the sockets of these processes that are in `tables`. */
function socketsOf(pids, ...tables) {
  const links = pids.flatMap((pid) =>
    readdirSync(`/proc/${pid}/fd`).map((fd) => orUndefined(() => readlinkSync(`/proc/${pid}/fd/${fd}`))),
  );
  const inodes = links.flatMap((link) => /^socket:\[(\d+)/.exec(link)?.[1] ?? []);
  const lines = tables.flatMap((name) =>
    (orUndefined(() => readFileSync(`/proc/net/${name}`, 'utf8')) ?? '').split('\n'),
  );
  return lines.filter((line) => line.split(/\s+/).some((word) => inodes.includes(word)));
}

needing(
  'soffice',
  'pdftotext',
  NOTO,
  NOTO_CJK,
)('one LibreOffice renders many letters, keeps nothing of them, and ends on close', async () => {
  const at = scratch();
  const work = at('Büro $HOME, 100%');
  const chancery = await openIn(at, { ...ONE, workRoot: work });
  const offer = await docx(
    [
      p(picture('r:embed="crest"'), textBox(p('Box {ref}'))),
      p('Dear ', run('{par', '<w:b/>'), 'ent},', '<w:r><w:commentReference w:id="0"/></w:r>'),
      p(
        '<w:bookmarkStart w:id="1" w:name="pupil"/>',
        field('MERGEFIELD Pupil_Name', '«stale»'),
        '<w:bookmarkEnd w:id="1"/>',
      ),
      p('Again ', field('REF pupil', '«stale»')),
      p('{#bursary}Bursary', noteReference(1), '{/bursary}'),
      table(['Item', 'Due'], ['{#fees}{item}', p('{due}', noteReference(2), '{/fees}')]),
      p(`<w:hyperlink r:id="site">${run('Our site', '<w:rStyle w:val="Hyperlink"/>')}</w:hyperlink>`),
    ].join(''),
    {
      styles: '<w:style w:type="character" w:styleId="Hyperlink"><w:name w:val="Hyperlink"/></w:style>',
      header: p('Head {ref}'),
      footer: p('Foot {ref} page ', field('PAGE', '9')),
      footnotes: footnotes(' Of the bursary', ' Of {item}'),
      comments: `<w:comment w:id="0">${p('REMARK')}</w:comment>`,
      links: { crest: ['image', 'crest.png'], site: ['hyperlink', 'https://example.com/'] },
      files: { 'word/crest.png': CREST },
    },
  );
  const letter = at.write('offer.docx', offer);
  const fees = [
    { item: 'Bus', due: '£7' },
    { item: 'Meals', due: '£9' },
  ];
  const fields = { ref: '<R&1>', parent: 'MARKER {x}', 'pupil name': '王小明', bursary: false, fees };
  const [made] = await chancery.packet(packetOf('a', letter, fields), { out: at('out'), evidence: at('evidence') });
  expect(made).toMatchObject({ state: 'delivered' });
  expect(made.warnings).toBeUndefined();
  const pdf = at('out/packet.pdf');
  const text = textIn(pdf, '-layout');
  for (const words of [
    'Head <R&1>',
    'Box <R&1>',
    'Dear MARKER {x},',
    '王小明 Again 王小明',
    'Bus £71 Meals £92',
    '1 Of Bus 2 Of Meals',
    'Foot <R&1> page 1',
  ])
    expect(text).toContain(words);
  expect(text).not.toMatch(/stale|ursary/);
  expect(output('pdfinfo', pdf)).toMatch(/Tagged: +yes/);
  expect(output('pdfinfo', '-url', pdf)).toContain('https://example.com/');
  expect(output('pdfimages', '-list', pdf)).toMatch(/image +8 +4/);
  const [input] = statementOf(JSON.parse(readFileSync(at('evidence', readdirSync(at('evidence'))[0]), 'utf8')))
    .predicate.inputs;
  expect(input.digest.sha256).toBe(sha256(offer));
  expect(input.letter.renderer).toEqual({
    name: 'LibreOffice',
    version: /[\d.]+/.exec(output('soffice', '--version'))[0],
  });
  expect(input.letter.fonts).toEqual(
    expect.arrayContaining([expect.stringMatching(/Bold/), expect.stringMatching(/CJK/)]),
  );

  const warm = officesUnder(work);
  const long = at.write('long.docx', await docx(p('{#pages}MARKER', '<w:r><w:br w:type="page"/></w:r>', '{/pages}')));
  const results = await chancery.packet([
    packetOf('no glyph', letter, { ...fields, parent: 'MARKER \u{10fffd}' }),
    packetOf('no value', letter, { ...fields, parent: null }),
    packetOf('long', long, { pages: Array(300).fill('') }),
    packetOf('b', letter, fields),
  ]);
  expect(results.map(({ reason }) => reason)).toEqual([
    expect.stringMatching(/^Document "offer": .*U\+10FFFD/),
    expect.stringContaining('{parent} has no value'),
    expect.stringContaining('200 pages at most'),
    null,
  ]);
  expect(officesUnder(work)).toEqual(warm);
  expect(readdirSync(work)).toEqual([expect.stringMatching(/^scratch-/)]);
  for (const folder of [work, at('data')])
    expect(filesHolding(folder, ...spellings('MARKER'), 'letter.docx', '%PDF')).toEqual([]);
  expect(socketsOf(warm, 'tcp', 'tcp6', 'udp', 'udp6')).toEqual([]);
  const [socket] = socketsOf(warm, 'unix')
    .join('\n')
    .match(/\/tmp\/OSL_PIPE\S+/);

  await chancery.close();
  expect([officesUnder(work), readdirSync(work), existsSync(socket)]).toEqual([[], [], false]);
});

needing('soffice', 'pdftotext')(
  'a preview follows no link to a file or a server, and leaves no directory',
  async () => {
    const at = scratch();
    const requests = [];
    const server = createServer((_, response) => response.end(CREST)).on('connection', (socket) =>
      requests.push(socket),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const context = await contextIn(at, { settings: ONE });
    const files = {
      text: at.write('private.txt', 'PRIVATE'),
      image: at.write('private.png', PNG.sync.write(new PNG({ width: 13, height: 13 }))),
    };

    for (const urlOf of [
      (path) => pathToFileURL(path).href,
      (path) => `http://127.0.0.1:${server.address().port}/${basename(path)}`,
    ]) {
      const [text, image] = [urlOf(files.text), urlOf(files.image)];
      const vml = `<w:r><w:pict><v:shape style="width:9pt;height:9pt"><v:imagedata r:id="crest" r:href="image" src="${image}"/></v:shape></w:pict></w:r>`;
      const letter = await docx(
        p('{name}', field(`INCLUDETEXT "${text}"`, ' text'), field(`DDEAUTO soffice "${text}" a`, ' dde')) +
          p(
            field(`INCLUDEPICTURE "${image}" \\d`, picture('r:embed="crest"')),
            picture('r:embed="crest" r:link="image"'),
            vml,
          ),
        {
          settings:
            '<w:attachedTemplate r:id="template"/><w:mailMerge><w:dataSource r:id="source"/></w:mailMerge><w:updateFields w:val="true"/>',
          links: {
            crest: ['image', 'crest.png'],
            image: ['image', image],
            template: ['attachedTemplate', text],
            source: ['mailMergeSource', text],
          },
          files: { 'word/crest.png': CREST },
        },
      );
      const packet = parsePacket(packetOf('a', 'offer.docx', { name: 'MARKER' }), 'packet');
      const request = {
        packet,
        files: [letter],
        passwords: [],
        output: undefined,
        signal: new AbortController().signal,
      };
      const pdf = at.write('preview.pdf', (await preview(context, 'default', request)).bytes);
      expect(textIn(pdf)).toContain('MARKER text dde');
      expect(
        output('pdfimages', '-list', pdf)
          .match(/image +\d+/g)
          .map((line) => line.split(/ +/)[1]),
      ).toEqual(['8', '8', '8']);
    }
    expect(requests).toEqual([]);
    expect(readdirSync(context.root.path)).toHaveLength(1);
    expect(filesHolding(at('data'), ...spellings('MARKER'))).toEqual([]);
  },
);

needing('soffice')(
  'a LibreOffice that hangs is killed at the time limit and on cancellation, and its files are on record',
  async () => {
    const at = scratch();
    const context = await contextIn(at, { settings: ONE });
    const letter = at.write('offer.docx', await docx(p('{name}')));
    const make = async (key, options = {}) =>
      (await makePackets(context, [packetOf(key, letter, { name: 'MARKER' })], options))[0];
    const work = context.root.path;
    async function freeze(key) {
      expect(await make(key)).toMatchObject({ state: 'delivered' });
      for (const pid of officesUnder(work)) process.kill(Number(pid), 'SIGSTOP');
    }

    await freeze('a');
    const stopper = new AbortController();
    const cancelled = make('b', { signal: stopper.signal });
    await expect.poll(() => context.root.directories().flatMap((job) => filesHolding(job, 'MARKER'))).toHaveLength(1);
    const [attempt] = await context.store.read(unpurgedAttempts);
    expect(filesHolding(attempt.directory, 'MARKER')).toHaveLength(1);
    expect(await context.store.read((db) => reservedDiskBytes(db, context.worker.hostId))).toBeGreaterThan(0);
    stopper.abort();
    await expect(cancelled).rejects.toThrow('aborted');
    expect([officesUnder(work), readdirSync(work)]).toEqual([[], []]);

    await freeze('b');
    context.settings.pdfTimeLimit = 100;
    expect(await make('c')).toMatchObject({ state: 'rejected', errorClass: 'timed_out' });
    expect([officesUnder(work), readdirSync(work)]).toEqual([[], []]);
  },
);

needing('soffice', NOTO)(
  "LibreOffice draws with the template's font, and a letter that needs one more is rejected",
  async () => {
    const at = scratch();
    vi.stubEnv('FONTCONFIG_FILE', at.write('none.conf', '<fontconfig/>'));
    const chancery = await openIn(at, ONE);
    await chancery.templates.add({ ...TEMPLATE, footer: undefined, font: `${NOTO}/NotoSansThai-Regular.ttf` });
    const letter = at.write('offer.docx', await docx(p('Dear {name}')));
    const packets = ['สมชาย', '王'].map((name) => packetOf(name, letter, { name }, { template: 'northfield' }));
    const [, chinese] = await chancery.packet(packets, { out: at('out') });
    expect(output('pdffonts', at('out', filesIn(at('out'))[0]))).toContain('NotoSansThai');
    expect(chinese.reason).toContain('U+738B');
  },
);

test.each([
  [{ allowDiskWorkspace: false }, 'allowDiskWorkspace forbids'],
  [{ libreOfficeProgram: 'no-such-office' }, 'apt-get install libreoffice-writer-nogui'],
])('with %o, a Word letter is refused before any attempt', async (settings, reason) => {
  const at = scratch();
  const chancery = await openIn(at, settings);
  const [result] = await chancery.packet(packetOf('a', at.write('offer.docx', await docx(p('a')))));
  expect(result).toMatchObject({ state: 'rejected', reason: expect.stringContaining(reason) });
  expect((await chancery.jobs.show(result.jobId)).attempts).toEqual([]);
});

needing('soffice')('a Word letter is admitted against the disk budget, as a job and as a preview', async () => {
  const at = scratch();
  const context = await contextIn(at, { settings: { diskBudget: '1MiB' } });
  const letter = await docx(p('a'));
  const packet = packetOf('a', at.write('offer.docx', letter));
  expect((await makePackets(context, [packet], {}))[0].reason).toContain('Raise diskBudget');
  const request = {
    packet: parsePacket(packet, ''),
    files: [letter],
    passwords: [],
    output: undefined,
    signal: new AbortController().signal,
  };
  await expect(preview(context, 'default', request)).rejects.toThrow('Raise diskBudget');
});

test("reconciliation leaves a live process's scratch directory, and purges one whose lease has run out", async () => {
  const context = await contextIn(scratch(), { settings: { lease: '1h' } });
  context.root.prepare();
  const [live, stale] = [context.root.newScratch(), context.root.newScratch()];
  onTestFinished(async () => void (await Promise.all([live.remove(), stale.remove()])));
  utimesSync(stale.path, 0, 0);
  await reconcile(context);
  expect(readdirSync(context.root.path)).toEqual([basename(live.path)]);
});
