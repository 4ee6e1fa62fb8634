import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { CHANCERY, here, measure, PYTHON, printRow, summary } from './measure.js';

/** Gives the folder of the contracts, and makes them if need be. */
export function contracts(documents) {
  const folder = here(`.data/contracts-${documents}`);
  if (!existsSync(`${folder}/list.csv`)) measure([PYTHON, here('generate.py'), folder, String(documents)]);
  return folder;
}

/** Measures the whole `seal` command on a new data directory. */
export function sealAll(folder, documents, env = {}, flags = []) {
  const data = here('.data/data');
  rmSync(data, { recursive: true, force: true });
  const run = measure([...CHANCERY, 'seal', `${folder}/list.csv`, '--data', data, '--json', ...flags], { env });
  const sealed = run.stdout.split('\n').filter((line) => line.includes('"state":"delivered"')).length;
  if (sealed !== documents) throw new Error(`Only ${sealed} of ${documents} documents were sealed.`);
  rmSync(data, { recursive: true });
  return run;
}

/** The batch, against peers that only decrypt and hash. */
export function batch({ documents, rounds }) {
  const folder = contracts(documents);
  const bytes = readdirSync(folder).reduce((sum, name) => sum + statSync(`${folder}/${name}`).size, 0);
  console.log(`\n${documents} documents, ${(bytes / 1e9).toFixed(2)} GB`);

  const peer = (name) => measure([PYTHON, here('peers.py'), name, folder]);

  peer('floor'); // Fills the page cache for everyone.
  const runs = Array.from({ length: rounds }, () => [sealAll(folder, documents), peer('pikepdf'), peer('floor')]);
  const [ours, pikepdf, floor] = [0, 1, 2].map((column) => summary(runs.map((round) => round[column])));
  printRow('chancery seal', ours, `${(pikepdf.seconds / ours.seconds).toFixed(2)} times as fast as pikepdf`);
  printRow('pikepdf, decrypt and hash', pikepdf);
  printRow('a qpdf process a file', peer('qpdf'));
  printRow('reading and hashing alone', floor);
}
