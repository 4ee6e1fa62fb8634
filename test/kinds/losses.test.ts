import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { inspect } from '../core/pdf/compose/inspect.ts';
import { commandIn } from '../support/command.ts';
import { scratch } from '../support/folders.ts';
import { field, formPdf, packetMaker, SPLIT, script } from '../support/forms.ts';
import { single } from '../support/packets.ts';
import { stream, text } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';
import { form, serviceIn } from '../support/service.ts';

const having = (catalog, more = {}) => formPdf([[field('name')], []], { catalog, ...more });
const PLAIN = having({});
const tree = (value) => ({ Names: [text('a'), value] });
const EMBEDDED = { EmbeddedFiles: tree({ F: text('terms.txt'), EF: { F: stream({}, 'Terms') } }) };
const PORTFOLIO = having({ Names: EMBEDDED, Collection: { Type: '/Collection', View: '/D' } });
const EXTENDED = having({ Perms: { UR3: { Type: '/Sig' } } }, { acroForm: { XFA: stream({}, '<xdp/>') } });
const ARCHIVAL = having({
  Metadata: stream(
    {},
    `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description a:part="2" ua:part="1"
    xmlns:ua="http://www.aiim.org/pdfua/ns/id/" xmlns:a="http://www.aiim.org/pdfa/ns/id/"/></rdf:RDF>`,
  ),
  OutputIntents: [{ S: '/GTS_PDFA1', DestOutputProfile: stream({ N: 3 }, 'sRGB') }],
});
const COVER = { template: { cover: { title: 'Papers' } } };
const link = (entries) => formPdf([[{ Subtype: '/Link', ...entries }], []]);

test('what a packet drops is named in its result and its evidence, and nothing else is', async () => {
  const make = await packetMaker();
  const cases = {
    'a plain merge': [[PLAIN, PLAIN], {}, ''],
    'a plain split': [PLAIN, SPLIT, ''],
    'static XFA and usage rights': [EXTENDED, {}, 'a:static_xfa a:usage_rights'],
    'the same, flattened': [EXTENDED, { flatten: true }, 'a:static_xfa a:usage_rights'],
    'a merged portfolio': [[PLAIN, PORTFOLIO], {}, 'b:portfolio'],
    'a split portfolio': [PORTFOLIO, SPLIT, 'a:portfolio a:attachments'],
    'claims, alone': [ARCHIVAL, { template: { footer: 'Page' } }, ''],
    'claims under a cover': [ARCHIVAL, COVER, 'a:pdfa a:pdfua a:output_intent'],
    'claims beside a document without': [[PLAIN, ARCHIVAL], {}, 'b:pdfa b:pdfua b:output_intent'],
    'claims under a password': [ARCHIVAL, { protect: { password: 'secret' } }, 'a:pdfa'],
    "a later document's opening script": [[PLAIN, having({ OpenAction: script('start()') })], {}, 'b:actions'],
    'actions on printing': [[having({ AA: { WP: script('stamp()') } }), PLAIN], {}, 'a:actions'],
    'private data': [having({ PieceInfo: { Editor: { Private: 1 } } }), {}, 'a:private_data'],
    'document parts': [having({ DPartRoot: { Type: '/DPartRoot' } }), {}, 'a:print_production'],
    'a security store': [having({ DSS: { Certs: [stream({}, 'x')] } }), {}, 'a:validation_data'],
    'scripts and templates in a split': [
      having({ Names: { JavaScript: tree(script('a()')), Templates: tree({}) } }),
      SPLIT,
      'a:scripts a:named_objects',
    ],
    'a link to another part': [link({ Dest: ['11 0 R', '/Fit'] }), SPLIT, 'a:navigation'],
    'a launch action in a split': [link({ A: { S: '/Launch', F: text('a.txt') } }), SPLIT, 'a:actions'],
    'a hidden value': [formPdf([[field('id', { value: '7', F: 2 })]]), { flatten: true }, 'a:hidden_fields'],
    'a scale for measuring': [
      having({}, { onPage: { VP: [{ BBox: [0, 0, 9, 9] }] } }),
      { template: { footer: 'Page' } },
      'a:measurements',
    ],
  };
  for (const [name, [pdfs, changes, expected]] of Object.entries(cases)) {
    const { losses = [], warnings = [], predicate } = await make(pdfs, changes);
    const { inputs, warnings: attested = [] } = await predicate();
    expect.soft(losses.map(({ document, loss }) => `${document}:${loss}`).join(' '), name).toBe(expected);
    expect
      .soft(inputs.flatMap(({ id, losses }) => losses.map((loss) => `${id}:${loss}`)).join(' '), name)
      .toBe(expected);
    expect.soft([warnings.length, attested], name).toEqual([losses.length, warnings]);
  }
});

needing('qpdf')(
  'a portfolio alone stays one, and a merge keeps templates, requirements and the base of addresses',
  async () => {
    const make = await packetMaker();
    for (const changes of [{}, COVER]) {
      const made = await make(PORTFOLIO, changes);
      const { get, catalog, json } = inspect(made.pdfs[0]);
      expect([get(catalog, 'Collection', 'View'), Object.keys(json.attachments), made.losses]).toEqual([
        '/D',
        ['a'],
        undefined,
      ]);
    }
    const catalog = {
      URI: { Base: text('https://school.example/terms/') },
      Requirements: [{ S: '/EnableJavaScripts' }],
      Names: { Templates: tree({ Type: '/Template' }) },
    };
    const made = await make([
      PLAIN,
      formPdf([[{ Subtype: '/Link', A: { S: '/URI', URI: text('fees.html') } }]], { catalog }),
    ]);
    const result = inspect(made.pdfs[0]);
    expect(result.get(result.links[0], 'A', 'URI')).toBe('u:https://school.example/terms/fees.html');
    expect(result.everything).toMatch(/EnableJavaScripts/);
    expect([result.tree(result.get(result.catalog, 'Names', 'Templates')).size, made.losses]).toEqual([1, undefined]);
  },
);

test('a name in fields that no form field or placeholder has is a warning, which quotes no value', async () => {
  const make = await packetMaker();
  const fields = { name: 'Ada', pupil: 'Ada', date: 'Today', nmae: 'SECRET' };
  const { warnings, predicate } = await make(PLAIN, { fields, template: { footer: '{pupil} {date}' } });
  expect(warnings).toEqual([expect.stringMatching(/^Nothing uses "nmae" in(?!.*SECRET)/)]);
  expect((await predicate()).warnings).toEqual(warnings);
});

const NAMED = {
  losses: ['static_xfa', 'usage_rights'].map((loss) => ({ document: 'only', loss })),
  warnings: ['XFA', 'usage rights', '"nmae"'].map((words) => expect.stringContaining(words)),
};

test('the command names losses, also on a replay and in the history', async () => {
  const at = scratch();
  const chancery = commandIn(at);
  at.write('packet.json', JSON.stringify(single(at.write('form.pdf', EXTENDED), { fields: { nmae: 'Ada' } })));
  expect(await chancery('packet', 'packet.json')).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/packet\.json: Document "only" lost its usage rights/),
  });
  expect((await chancery('packet', 'packet.json', '--json')).lines).toMatchObject([{ replayed: true, ...NAMED }]);
  expect((await chancery('jobs', 'show', 'packet.json')).stdout).toMatch(/warning +Nothing uses "nmae"/);
});

test('the service names losses in the job, and the limits of a key that it refuses', async () => {
  const app = await (await serviceIn(scratch())).as('submitter');
  const submit = (changes) => app('POST /v1/packets', form({ packet: single(undefined, changes), only: EXTENDED }));
  const { body } = await submit({ fields: { nmae: 'Ada' } });
  expect(await app.settled(body.id)).toMatchObject(NAMED);
  expect((await submit({ fields: { nmae: 'Ada' } })).body).toMatchObject(NAMED);
  for (const key of ['k'.repeat(201), ['k'.repeat(201)], Array(17).fill('k')]) {
    expect(JSON.stringify((await submit({ key })).body)).toMatch(
      Array.isArray(key) && key.length > 1 ? /\b16\b/ : /\b200 char/,
    );
  }
});

needing('qpdf')('a seal warns of an earlier signature that is broken, and not of one that stands', async () => {
  const make = await packetMaker();
  const [signed] = (await make(PLAIN)).pdfs;
  const encrypted = execFileSync('qpdf', [
    '--encrypt',
    '',
    'owner',
    '256',
    '--',
    make.at.write('signed.pdf', signed),
    '-',
  ]);
  expect((await make.seal(signed, { embed: true })).warnings).toBeUndefined();
  const sealed = await make.seal(encrypted, { embed: true });
  expect(sealed.warnings).toEqual([expect.stringContaining('earlier signature that is broken')]);
  expect((await sealed.predicate()).warnings).toEqual(sealed.warnings);
});
