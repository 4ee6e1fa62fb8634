import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { PNG } from 'pngjs';
import { expect } from 'vitest';
import { fitLogo } from '../../src/features/templates/logo.ts';
import { email, linksIn, setUp } from '../features/delivery/support.ts';
import { HOUR, skippingClock } from '../support/clock.ts';
import { scratch, sha256 } from '../support/folders.ts';
import { mailServer } from '../support/mail.ts';
import { TEMPLATE } from '../support/packets.ts';
import { makePdf, page as pdfPage, stream } from '../support/pdf.ts';
import { needing, PATH } from '../support/programs.ts';
import { form } from '../support/service.ts';
import { browserTests, pageOf, press, violationsOn } from './support.ts';

const test = browserTests();
const PHONE = { viewport: { width: 320, height: 640 } };
const overflowOf = (page) => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);

function wideLogo() {
  const png = new PNG({ width: 2400, height: 200 });
  randomBytes(png.data.length).copy(png.data);
  return PNG.sync.write(png);
}

for (const [language, student, save, again, side] of [
  ['en', 'Zoë', 'Download', 'Send me a new link', 'ltr'],
  ['ar', 'ليلى حداد', 'تنزيل', 'أرسل لي رابطًا جديدًا', 'rtl'],
  ['zh', '王小明', '下载', '给我发送新链接', 'ltr'],
])
  test(`a parent downloads and renews on a phone without scripts, in ${language}`, async () => {
    const [{ smtp, mails }, clock] = [await mailServer(), skippingClock({ wakes: false })];
    const { api, service, outcome, until } = await setUp({ smtp, linkLifetime: '1h' }, { parts: { clock } });
    const template = { ...TEMPLATE, footer: undefined, language, colour: '#ffd700' };
    await api('POST /v1/templates', form({ template, logo: wideLogo() }));
    const outputs = ['fees', 'W'.repeat(60)].map((name) => ({ name, merge: ['only'] }));
    const recipient = email({ name: 'Wolfeschlegelsteinhausenbergerdorff-Łukasik', downloadName: '{student}' });
    const job = await outcome([recipient], { template: 'northfield', outputs, fields: { student } });
    const [{ html, attachments }] = mails;
    const [url] = linksIn(mails[0]);
    expect(attachments[0].size).toBeLessThan(200_000);

    const inspected = await pageOf(service, { ...PHONE, bypassCSP: true });
    async function inspect(name) {
      if (process.env.SHOTS)
        await inspected.screenshot({ path: `${process.env.SHOTS}/${language}-${name}.png`, fullPage: true });
      expect([await overflowOf(inspected), await violationsOn(inspected)]).toEqual([0, []]);
      expect(await inspected.getByRole('main').evaluate((main) => getComputedStyle(main).direction)).toBe(side);
    }
    await inspected.setContent(
      html.replace(/cid:[^"]+/, `data:image/png;base64,${attachments[0].content.toString('base64')}`),
    );
    await inspect('mail');
    await inspected.goto(url);
    await inspect('page');

    const page = await pageOf(service, { ...PHONE, javaScriptEnabled: false });
    await page.goto(url);
    for (const [index, { name }] of outputs.entries()) {
      const shown = `${student} - ${name}.pdf`;
      const [download] = await Promise.all([page.waitForEvent('download'), press(page, `${save} ${shown}`)]);
      const bytes = Buffer.concat(await (await download.createReadStream()).toArray());
      expect(sha256(bytes)).toBe(job.artifacts[index].sha256);
    }
    await until(job.id, { deliveries: [{ status: 'downloaded' }] });

    clock.skip(HOUR);
    await inspected.goto(url);
    await inspect('expired');
    await page.goto(url);
    await press(page, again);
    await expect.poll(() => mails.length).toBe(2);
  });

for (const [kind, progressive] of [
  ['-jpeg', 'n'],
  ['-jpeg', 'y'],
])
  needing('pdftoppm')(`a large JPEG logo keeps its picture (${kind}, progressive=${progressive})`, async () => {
    const objects = pdfPage('');
    objects[3] = { ...objects[3], MediaBox: [0, 0, 200, 100], Contents: '90 0 R' };
    const specks = Array.from({ length: 3000 }, (_, n) => `${(n * 7.31) % 200} ${(n * 0.377) % 30} 0.3 0.3 re`);
    objects[90] = stream({}, `1 0 0 rg 0 50 100 50 re f 0 0 1 rg 100 50 100 50 re f 0 g ${specks.join(' ')} f`);
    const options = [
      kind,
      '-jpegopt',
      `quality=100,progressive=${progressive}`,
      '-r',
      '901',
      scratch().write('a.pdf', makePdf({ objects })),
    ];
    const logo = execFileSync('pdftoppm', options, { env: { PATH }, maxBuffer: 2 ** 26 });
    const { bytes, ...facts } = await fitLogo({ logo });
    expect(facts).toMatchObject({ format: 'png', height: 56 });
    const { data, width } = PNG.sync.read(Buffer.from(bytes));
    const lit = (x, y) => [...data.subarray(4 * (y * width + x)).subarray(0, 3)].map((level) => Number(level > 128));
    expect([lit(20, 20), lit(200, 20), lit(200, 66)]).toEqual([
      [1, 0, 0],
      [0, 0, 1],
      [1, 1, 1],
    ]);
  });
