import { expect } from 'vitest';
import { FIREFOX, firefoxAt } from '../support/firefox.ts';
import { contract } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';
import { office } from './support.ts';

needing(
  FIREFOX,
  'Xvfb',
  'xdotool',
)('Firefox seals a dropped folder under its paths', async () => {
  const { at, as, app, url } = await office();
  const paths = ['in/a/contract.pdf', 'in/b/c/contract.pdf', 'in/Zoë.pdf'];
  for (const path of paths) at.write(path, contract(path, ''));
  at.write('in/notes.txt', 'No PDF');
  const { run, dragFolder } = await firefoxAt(`${url}/#/seal`);
  const text = () => expect.poll(() => run(() => document.body.textContent));
  await text().toContain('API token');
  await run(
    (token) => {
      const field = Object.assign(document.querySelector('input'), { value: token });
      field.dispatchEvent(new Event('input'));
      setTimeout(() => field.form.requestSubmit(), 50);
    },
    [(await as('submitter')).token],
  );
  await text().toContain('Drop PDFs');
  await dragFolder(at('in'), '.drop', '.drop.over');
  await text().toMatch(/in\/notes\.txt.*Seal 3 PDFs/s);
  await run(() => document.querySelector('main form').requestSubmit());
  await text().toContain('3 of 3 delivered');
  const { jobs } = (await app('GET /v1/jobs')).body;
  expect(jobs.map(({ reference }) => reference).sort()).toEqual(paths.sort());
});
