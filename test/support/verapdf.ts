import { spawnSync } from 'node:child_process';
import { basename } from 'node:path';
import { scratch } from './folders.ts';
import { QUICK_JAVA } from './programs.ts';

/** The rules of PDF/UA-1 that each file breaks. One run checks them all, since veraPDF is slow to start. */
export function brokenRules(files) {
  const at = scratch();
  const paths = Object.entries(files).map(([name, bytes]) => at.write(`${name}.pdf`, bytes));
  const options = { env: { ...process.env, ...QUICK_JAVA }, encoding: 'utf8' };
  const { report } = JSON.parse(
    spawnSync('verapdf', ['--flavour', 'ua1', '--format', 'json', ...paths], options).stdout,
  );
  return Object.fromEntries(
    report.jobs.map(({ itemDetails, validationResult }) => [
      basename(itemDetails.name, '.pdf'),
      [validationResult].flat()[0].details.ruleSummaries.map(({ clause, description }) => `${clause} ${description}`),
    ]),
  );
}
