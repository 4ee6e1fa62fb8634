import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import pMap from 'p-map';
import { writeZip } from '../dist/core/zip.js';
import { contracts, sealAll } from './batch.js';
import { CHANCERY, here, measure, printRow, summary } from './measure.js';

const ZIPS = 40;

/** The same contracts, deflated by Info-ZIP. The list gives each member its password, as it does each loose file. */
async function zipped(loose, documents) {
  const folder = here(`.data/zips-${documents}`);
  if (existsSync(`${folder}/list.csv`)) return folder;
  mkdirSync(folder, { recursive: true });
  const [header, ...rows] = readFileSync(`${loose}/list.csv`, 'utf8').trim().split(/\r?\n/);
  const groups = Array.from({ length: ZIPS }, (_, zip) =>
    rows.filter((_, at) => Math.floor((at * ZIPS) / rows.length) === zip),
  );
  const pack = (group, zip) =>
    promisify(execFile)('zip', ['-q', `${folder}/${zip}.zip`, ...group.map((row) => row.split(',')[0])], {
      cwd: loose,
    });
  await pMap(groups, pack, { concurrency: 2 });
  writeFileSync(
    `${folder}/list.csv`,
    [header, ...groups.flatMap((group, zip) => group.map((row) => `${zip}.zip/${row}`))].join('\n'),
  );
  return folder;
}

export async function zips({ documents, rounds }) {
  const loose = contracts(documents);
  const folder = await zipped(loose, documents);
  console.log(`\n${documents} documents, loose and in ${ZIPS} zips`);
  const runs = Array.from({ length: rounds }, () => [
    sealAll(loose, documents),
    sealAll(folder, documents, {}, ['--unpack']),
  ]);
  const [plain, packed] = [0, 1].map((column) => summary(runs.map((round) => round[column])));
  printRow('loose', plain);
  printRow('in zips', packed, `${(packed.seconds / plain.seconds).toFixed(2)} times as long`);

  const [bomb, data] = [here('.data/bomb.zip'), here('.data/data')];
  writeFileSync(bomb, await writeZip([['a.pdf', Buffer.alloc(1e9)]]));
  const refusal = measure([...CHANCERY, 'seal', bomb, '--unpack', '--data', data, '--json'], { status: 1 });
  printRow('a zip that inflates to 1 GB', refusal, JSON.parse(refusal.stdout).errorClass);
  for (const path of [bomb, data]) rmSync(path, { recursive: true });
}
