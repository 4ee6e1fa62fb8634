import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';
import { verifyPdf } from '../../src/index.ts';
import { drawing, field, formPdf, packetMaker, row, SPLIT, showing, unicode } from '../support/forms.ts';
import { textIn } from '../support/packets.ts';
import { stream, text } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';
import { sharedPki, signPdf } from '../support/sign.ts';
import { pyhanko } from '../support/verdicts.ts';
import { difference, inkIn, pdfium, poppler, VIEWERS } from '../support/viewers.ts';
import { officeForm } from './specimens.ts';

const seeing = needing('pdftoppm', 'pdftotext');
const started = sharedPki();
const flagged = (...fields) => formPdf([fields], { flagged: true });
const VISIBLE = { signature: { appearance: true } };
const SIGNATURE_BOX = [36, 48, 236, 92];
const inksIn = (pdf, box, page = 0) => Object.values(VIEWERS).map((draw) => inkIn(draw(pdf).at(page), box));
const leastInk = (...where) => Math.min(...inksIn(...where));

seeing('a signature shows on a form that asks viewers to redraw it, in a packet and in a seal', async () => {
  const make = await packetMaker();
  const form = flagged(field('note', { V: text('Undrawn') }));
  const sealed = await make.seal(form, { embed: { appearance: true } });
  for (const [pdf] of [(await make(form, VISIBLE)).pdfs, sealed.pdfs]) {
    expect(leastInk(pdf, SIGNATURE_BOX)).toBeGreaterThan(200);
    expect(textIn(make.at.write('seen.pdf', pdf))).toContain('Undrawn');
  }
  expect(sealed.pdfs[0].subarray(0, form.length)).toEqual(form);
  expect((await make.seal(form)).pdfs).toEqual([form]);
});

needing(
  'pdftoppm',
  'openssl',
  'pyhanko',
)('an earlier signature on such a form stays valid, and what that forbids is a warning', async () => {
  const [make, pki] = [await packetMaker(), await started()];
  const ca = make.at.write('both.pem', pki.root.pem + (await make.chancery.keys.certificate()));
  const drawn = await make.seal(await signPdf(pki, flagged(field('a', { value: 'Drawn' }))), {
    embed: { appearance: true },
  });
  expect(leastInk(drawn.pdfs[0], SIGNATURE_BOX)).toBeGreaterThan(200);
  expect(drawn.warnings).toBeUndefined();
  expect(await verifyPdf(make.at.write('drawn.pdf', drawn.pdfs[0]), { trust: ca })).toMatchObject([{ verified: true }]);

  const undrawn = await make.seal(await signPdf(pki, flagged(field('a', { V: text('Undrawn') }))), { embed: true });
  expect(undrawn.warnings).toEqual([expect.stringContaining('asks viewers to redraw')]);
  expect((await undrawn.predicate()).warnings).toEqual(undrawn.warnings);
  const invisible = await make.seal(await signPdf(pki, flagged(field('a', { value: 'Drawn' }))), { embed: true });
  expect(await pyhanko(invisible.pdfs[0], { ca })).toMatchObject([{ valid: true }, { valid: true }]);
});

seeing("one document's request to redraw spoils no other's fields, and each keeps its own font's text", async () => {
  const make = await packetMaker();
  const named = await make([formPdf([[field('pupil')]]), flagged(field('note'))], {
    fields: { pupil: 'Żaneta Петрова' },
  });
  expect(named.text()).toBe('Żaneta Петрова');
  expect(named.pdfs[0].includes('NeedAppearances')).toBe(false);
  const towns = await make([officeForm('Ashby', 'Times-Roman'), officeForm('Brindle', 'Courier')]);
  expect(towns.text()).toBe('Ashby Brindle');
  expect(leastInk(towns.pdfs[0], row(0), 1)).toBeGreaterThan(20);
});

seeing('an appearance that shows its value is never redrawn, and one that does not is', async () => {
  const make = await packetMaker();
  const cmap = stream({}, '1 beginbfrange <41> <5a> <0410> endbfrange');
  const Resources = { Font: { F: { Type: '/Font', Subtype: '/Type1', BaseFont: '/Courier', ToUnicode: cmap } } };
  const good = [
    field('fee', { V: text('2500.5'), AP: showing('$2,500.50'), format: 'AFNumber_Format(2, 0, 0, 0, "$", true);' }),
    field('paid', { V: text('4'), DA: text('/ZaDb 12 Tf'), AP: showing('4', 'ZaDb') }),
    field('own', { V: text('70.5'), AP: showing('GBP 70.50'), format: 'event.value = pounds(event.value);' }),
    field('mapped', { V: unicode('БАБА'), AP: drawing('BT /F 12 Tf 2 6 Td (BABA) Tj ET', { Resources }) }),
  ];
  const [meant] = pdfium(formPdf([good]));
  for (const changes of [{}, { flatten: true }, SPLIT]) {
    expect(difference(pdfium((await make(flagged(...good), changes)).pdfs[0])[0], meant)).toBeLessThan(0.02);
  }
  const bad = flagged(
    field('stale', { V: text('900'), AP: showing('100') }),
    field('cleared', { AP: showing('Gone') }),
    field('own', { V: text('70'), AP: showing('GBP 700.00'), format: 'event.value = pounds(event.value);' }),
    field('fontless', { V: text('Found'), AP: showing('Found', 'Missing') }),
  );
  expect(await make(bad).then((made) => [made.text(), made.losses])).toEqual([
    '900 70 Found',
    [{ document: 'a', loss: 'format' }],
  ]);
});

seeing('a tick that is filled in stays a tick, and a border that viewers drew is kept', async () => {
  const make = await packetMaker();
  const form = flagged(field('paid', { DA: text('/ZaDb 12 Tf') }), field('name', { value: 'Ada', MK: { BC: [0] } }));
  const made = await make(form, { fields: { paid: '4' }, flatten: true });
  expect(made.text()).toBe('Ada');
  expect(leastInk(made.pdfs[0], row(0))).toBeGreaterThan(10);
  expect(leastInk(made.pdfs[0], row(1))).toBeGreaterThan(400);
});

seeing('a value that the font lacks is left to viewers with a warning, and cannot be flattened', async () => {
  const make = await packetMaker({ fontFolders: [] });
  const form = flagged(field('name', { V: unicode('学校'), AP: showing('Old') }));
  const made = await make(form);
  expect(made.warnings).toEqual([expect.stringMatching(/the field "name" \(appearance\)/)]);
  expect(made.text()).not.toContain('Old');
  expect((await make(form, { flatten: true })).reason).toContain('"name"');
});

seeing('names and options are found despite spaces and decomposed accents, and an exact name comes first', async () => {
  const make = await packetMaker();
  const form = formPdf([
    [
      field('Town '),
      field('Ame\u0301lie'),
      field('form', { FT: '/Ch', Ff: 2 ** 17, Opt: [text('Form 2 '), text('Form 3 ')] }),
      field('Twin'),
      field('Twin '),
      field(' Plain'),
    ],
  ]);
  const fields = { 'Town ': 'Ely', Amélie: 'Yes', form: 'Form 3 ', 'Twin ': 'Second', Twin: 'First', Plain: 'Last' };
  const made = await make(form, { fields, flatten: true });
  expect([made.text(), made.warnings]).toEqual(['Ely Yes Form 3 First Second Last', undefined]);
  const swapped = { ...fields, 'Twin ': 'Other' };
  expect((await make(form, { key: 'packet-1', fields: swapped, flatten: true })).errorClass).toBe('key_conflict');
});

seeing('a signature that is dropped leaves no picture and no field', async () => {
  const make = await packetMaker();
  const first = await make(formPdf([[field('name', { value: 'Ada' })]]), {
    signature: { appearance: true, reason: 'Approved' },
  });
  expect(first.text()).toContain('Approved');
  for (const changes of [{ template: { title: 'Again' } }, { flatten: true }, SPLIT]) {
    const again = await make(first.pdfs, { allow: ['signature'], ...changes });
    expect([again.text(), inksIn(again.pdfs[0], SIGNATURE_BOX)]).toEqual(['Ada', [0, 0]]);
    expect(again.pdfs[0].toString('latin1').match(/\/FT \/Sig/g)).toHaveLength(1);
  }
});

seeing('the default signature box fits a small page, and a cover has a usual size', async () => {
  const make = await packetMaker();
  const sized = (width, height) => formPdf([[]], { onPage: { MediaBox: [0, 0, width, height], Contents: null } });
  for (const pdf of [sized(164, 600), sized(288, 72)]) {
    const made = await make(pdf, VISIBLE);
    expect(made.text()).toMatch(/^Signed by/);
    expect(leastInk(made.pdfs[0])).toBeGreaterThan(100);
  }
  const covers = [];
  for (const pdf of [sized(164, 600), sized(792, 612), sized(960, 540)]) {
    const [{ width, height }] = poppler((await make(pdf, { template: { cover: { title: 'Papers' } } })).pdfs[0]);
    covers.push([width, height]);
  }
  expect(covers).toEqual([
    [596, 842],
    [792, 612],
    [842, 596],
  ]);
});

seeing("under a request to redraw, a button shows its value, and a text's spaces count", async () => {
  const make = await packetMaker();
  const box = (name, V, AS) =>
    field(name, { FT: '/Btn', V, AS, AP: { N: { Yes: showing(name).N, Off: drawing('').N } } });
  const form = flagged(
    box('Ticked', '/Yes', '/Off'),
    box('Cleared', '/Off', '/Yes'),
    field('parted', { V: text('1 2'), AP: showing('12') }),
    field('joined', { V: text('34'), AP: showing('3 4') }),
  );
  const made = [await make(form), await make(form, { flatten: true }), await make.seal(form, { embed: true })];
  for (const { pdfs } of made) {
    const words = textIn(make.at.write('seen.pdf', pdfs[0]));
    expect(words.replace(/\s/g, '')).toBe('Ticked1234');
    const [page] = poppler(pdfs[0]);
    const [meant] = poppler(
      (await make(form, { fields: { Ticked: true, Cleared: false, parted: '1 2', joined: '34' } })).pdfs[0],
    );
    expect(difference(page, meant)).toBe(0);
  }
});

seeing('a "Not Approved" stamp without an appearance stays red', async () => {
  const made = await (await packetMaker())(formPdf([[{ Subtype: '/Stamp', Name: '/NotApproved' }]]), SPLIT);
  const stamp = ['-r', '72', '-x', '40', '-y', '40', '-W', '200', '-H', '20'];
  const pixels = execFileSync('pdftoppm', [...stamp, made.files[0]]).subarray(-200 * 20 * 3);
  const [red, green] = [0, 1].map((channel) => Math.min(...pixels.filter((_, at) => at % 3 === channel)));
  expect(red - green).toBeGreaterThan(150);
});
