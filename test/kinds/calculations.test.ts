import { expect } from 'vitest';
import { inspect } from '../core/pdf/compose/inspect.ts';
import { field, formPdf, packetMaker, row, SPLIT, script } from '../support/forms.ts';
import { stream, text } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';

const seeing = needing('pdftotext', 'qpdf');
const simple = (operation, ...names) =>
  `AFSimple_Calculate("${operation}", new Array (${names.map((name) => `"${name}"`)}));`;
const number = (name) => `AFMakeNumber(getField("${name}").value)`;
const MONEY = 'AFNumber_Format(2, 0, 0, 0, "$", true);';
const CUSTOM = 'event.value = Math.ceil(this.getField("fee").value * 1.2);';
const [FEE, BUS] = [field('fee', { value: '200' }), field('bus', { value: '30' })];
const total = (calculate = simple('SUM', 'fee', 'bus'), more = {}) =>
  field('total', { value: '230', calculate, ...more });
const refusal = { errorClass: 'validation_failed', reason: expect.stringContaining('the field "total"'), files: [] };

/** Each calculated field's name and script, in the order of the form's list, as qpdf reads them. */
function calculationsIn(pdf) {
  const { get, list, catalog } = inspect(pdf);
  return list(get(catalog, 'AcroForm', 'CO')).map((each) =>
    [get(each, 'T'), get(each, 'AA', 'C', 'JS')].map((value) => value.slice(2)),
  );
}

seeing('every standard calculation is done, in a chain too, and shown in its format', async () => {
  const make = await packetMaker();
  const on = { N: { 5: stream({ BBox: [0, 0, 1, 1] }, '') } };
  const form = formPdf([
    [
      field('grand', {
        value: '0',
        format: MONEY,
        calculate: `/** BVCALC (sum + 1) * 2 - bus / 4 EVCALC **/ event.value = (${number('sum')} + 1) * 2 - ${number('bus')} / 4`,
      }),
      field('cost.fee', { value: '1' }),
      field('bus', { value: '30' }),
      field('cost.extra', { FT: '/Btn', AS: '/Off', AP: on }),
      field('sum', { value: '31', calculate: 'AFSimple_Calculate("SUM", "cost, bus");' }),
      ...['AVG', 'PRD', 'MIN', 'MAX'].map((name) => field(name, { calculate: simple(name, 'cost.fee', 'bus') })),
    ],
  ]);
  const fields = { 'cost.fee': 700.1, 'cost.extra': true };
  const shown = '$1,464.70 700.1 30 735.1 365.05 21003 30 700.1';
  for (const flatten of [true, false]) {
    const made = await make(form, { fields, flatten });
    expect([made.text(), made.warnings]).toEqual([shown, undefined]);
  }
});

seeing('a total that arrives out of date is corrected with a warning, or in a seal only warned of', async () => {
  const make = await packetMaker();
  const stale = formPdf([[field('fee', { value: '500' }), BUS, total()]]);
  const made = await make(stale);
  expect([made.text(), made.warnings]).toEqual(['500 30 530', [expect.stringContaining('"total" (stale_value)')]]);
  const sealed = await make.seal(stale, { embed: true });
  expect(sealed.warnings).toEqual([expect.stringContaining('out of date: the field "total"')]);
  expect((await sealed.predicate()).warnings).toEqual([expect.stringMatching(/out of date\.$/)]);
  const blank = await make(formPdf([[field('fee'), field('bus'), total(undefined, { value: undefined })]]));
  expect([blank.text(), blank.warnings]).toEqual(['', undefined]);
});

seeing(
  'a calculation that cannot be done rejects the packet, unless its value is given or its loss allowed',
  async () => {
    const make = await packetMaker();
    const custom = formPdf([[FEE, BUS, total(CUSTOM)]]);
    for (const [form, fee] of [
      [custom, 500],
      [formPdf([[FEE, total('event.value = tax();')]]), 500],
      [formPdf([[FEE, total(simple('SUM', 'fee', 'total'))]]), 500],
      [formPdf([[FEE, BUS, total(undefined, { format: 'event.value = words(event.value);' })]]), 500],
      [formPdf([[FEE, total(`event.value = 46000 / ${number('fee')}`)]]), 0],
      [formPdf([[FEE, BUS, total()]]), '1,500'],
    ]) {
      expect(await make(form, { fields: { fee }, flatten: true })).toMatchObject(refusal);
    }
    const given = await make(custom, { fields: { fee: 500, total: 600 } });
    const allowed = await make(custom, { fields: { fee: 500 }, allow: ['calculation'] });
    expect([given.text(), allowed.text()]).toEqual(['500 30 600', '500 30 230']);
    for (const made of [given, allowed]) {
      expect(calculationsIn(made.pdfs[0])).toEqual([]);
      expect((await made.predicate()).inputs[0].losses).toEqual(['calculation']);
    }
    const unaffected = await make(custom, { fields: { bus: 40, fee: 200 } });
    expect([calculationsIn(unaffected.pdfs[0]), unaffected.warnings]).toEqual([[['total', CUSTOM]], undefined]);
  },
);

seeing("in a merge, each calculation reads its own document's fields", async () => {
  const make = await packetMaker();
  const form = formPdf([[FEE, BUS, total(), field('gross', { value: '240', calculate: CUSTOM })]]);
  expect(calculationsIn((await make([form, form])).pdfs[0])).toEqual([
    ['total', simple('SUM', 'fee', 'bus')],
    ['gross', CUSTOM],
    ['total_2', simple('SUM', 'fee_2', 'bus_2')],
    ['gross_2', CUSTOM.replace('fee', 'fee_2')],
  ]);
  const lacking = await make([formPdf([[FEE, total(undefined, { value: '200' })]]), formPdf([[BUS]])]);
  expect(inspect(lacking.pdfs[0]).json.acroform.fields.map(({ fullname }) => fullname)).not.toContain('bus');

  const roaming = formPdf([[FEE, total('event.value = this.getField("f" + "ee").value;')]]);
  expect(await make([roaming, roaming])).toMatchObject(refusal);
  expect((await make([roaming, roaming], { flatten: true })).text()).toBe('200 230 200 230');
  expect(calculationsIn((await make([roaming, roaming], { allow: ['calculation'] })).pdfs[0])).toHaveLength(1);

  const walking = formPdf([[FEE, total('event.value = getField(getNthFieldName(0)).value;')]]);
  expect(await make([walking, formPdf([[BUS]])])).toMatchObject(refusal);

  const defining = (name, fields) =>
    formPdf([fields], {
      catalog: {
        Names: { JavaScript: { Names: [text('s'), script(`function tax() { return getField("${name}").value; }`)] } },
      },
    });
  expect(await make([defining('fee', [FEE, total('event.value = tax();')]), defining('bus', [BUS])])).toMatchObject(
    refusal,
  );
});

seeing("a calculation that calls the document's functions is held up only by the fields that they name", async () => {
  const make = await packetMaker();
  const Names = { JavaScript: { Names: [text('s'), script('function tax() { return getField("fee").value; }')] } };
  const form = formPdf([[FEE, BUS, total('event.value = tax();')]], { catalog: { Names } });
  expect((await make(form, { fields: { bus: 1 } })).text()).toBe('200 1 230');
  expect(await make(form, { fields: { fee: 1 } })).toMatchObject(refusal);
  expect(await make(form, SPLIT)).toMatchObject(refusal);
});

seeing('a form whose calculations read too many values is refused', async () => {
  const fields = Array.from({ length: 501 }, (_, at) => field(`all.${at}`, { calculate: simple('SUM', 'all') }));
  expect(await (await packetMaker())(formPdf([fields]))).toMatchObject({ errorClass: 'limit_exceeded' });
});

seeing('a split keeps a calculation only with all that it reads', async () => {
  const make = await packetMaker();
  const together = await make(formPdf([[FEE, BUS, total()], [field('other')]]), SPLIT);
  expect([calculationsIn(together.pdfs[0]).length, together.warnings]).toEqual([1, undefined]);
  const apart = formPdf([[FEE], [BUS, total()]]);
  expect(await make(apart, SPLIT)).toMatchObject(refusal);
  const allowed = await make(apart, { ...SPLIT, fields: { fee: 500 }, allow: ['calculation'] });
  expect([allowed.text(), calculationsIn(allowed.pdfs[1])]).toEqual(['500 | 30 530', []]);
  expect((await make(apart, { ...SPLIT, fields: { fee: 500 }, flatten: true })).text()).toBe('500 | 30 530');
});

const FORMATS = [
  [MONEY, '-1234.565', '-$1,234.57'],
  [MONEY, '$2,500', '$2,500.00'],
  [MONEY, '12345678901234567.89', '$12,345,678,901,234,567.89'],
  [MONEY, 'on request', 'on request'],
  ['AFNumber_Format(2, 2, 0, 0, " \\u20ac", false)', '1234,5', '1.234,50 €'],
  ['AFNumber_Format(0, 1, 2, 0, "", true)', '-1234.5', '(1235)'],
  ['AFNumber_Format(1, 4, 0, 0, "", true)', '1234567', "1'234'567.0"],
  ['AFPercent_Format(1, 0)', '0.075', '7.5%'],
  ['AFPercent_Format(2, 0)', '20%', '20.00%'],
  ['AFDate_FormatEx("dd/mm/yyyy")', '2031-03-04', '04/03/2031'],
  ['AFDate_FormatEx("dd/mm/yyyy")', '4.3.31', '04/03/2031'],
  ['AFDate_FormatEx("dd/mm/yyyy")', '31/2/2031', '31/2/2031'],
  ['AFDate_FormatEx("dddd d mmmm yyyy")', '4 Mar 2031', 'Tuesday 4 March 2031'],
  ['AFDate_FormatEx("dddd d mmmm")', '2031-03-04', 'Tuesday 4 March'],
  ['AFDate_FormatEx("dddd d mmmm")', 'Tuesday 4 March', 'Tuesday 4 March'],
  ['AFDate_FormatEx("ddd d/m/yy")', '1945-05-08', 'Tue 8/5/45'],
  ['AFDate_FormatEx("yyyy-dd-mm")', '2031-03-04', '2031-04-03'],
  ['AFDate_Format(10)', '2031-03-04', 'Mar 4, 2031'],
  ['AFTime_Format(1)', '15:05', '3:05 pm'],
  ['AFTime_Format(2)', '12:30 am', '00:30:00'],
  ['AFSpecial_Format(1)', '021341234', '02134-1234'],
  ['AFSpecial_Format(2)', '2025550143', '(202) 555-0143'],
  ['AFSpecial_Format(3)', '000123456', '000-12-3456'],
];

seeing('numbers, percentages, dates, times and codes are shown in their formats', async () => {
  const make = await packetMaker();
  const form = formPdf(
    FORMATS.map(([format], at) => [field(`f${at}`, { format, Rect: row(0) }), field(`end${at}`, { value: '|' })]),
  );
  const made = await make(form, { fields: Object.fromEntries(FORMATS.map(([, given], at) => [`f${at}`, given])) });
  expect(
    made
      .text()
      .split(/ ?\| ?/)
      .slice(0, -1),
  ).toEqual(FORMATS.map(([, , shown]) => shown));
  expect(inspect(made.pdfs[0]).json.acroform.fields.find(({ fullname }) => fullname === 'f1').value).toBe('u:2500');
});

seeing('a number that can be read in two ways, or not at all, is refused by the name of its field', async () => {
  const make = await packetMaker();
  const euros = formPdf([[field('fee', { format: 'AFNumber_Format(2, 2, 0, 0, "", false)' })]]);
  expect((await make(euros, { fields: { fee: '1.234' } })).reason).toMatch(/"fee".*ambiguous/);
  for (const [fee, shown] of [
    ['1.234,00', '1.234,00'],
    ['1,234', '1,23'],
    [0.125, '0,13'],
    [1234.567, '1.234,57'],
  ])
    expect((await make(euros, { fields: { fee } })).text()).toBe(shown);
  for (const fee of ['1 250', '12345678901234567.89'])
    expect((await make(formPdf([[FEE, BUS, total()]]), { fields: { fee } })).reason).toContain(
      '"fee" is not a plain number',
    );
});
