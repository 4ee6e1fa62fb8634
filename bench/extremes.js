import { existsSync, linkSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { contracts, sealAll } from './batch.js';
import { CHANCERY, here, measure, PYTHON, printRow, summary } from './measure.js';

/** Gives a folder in which each contract has `times` names, each with an id of its own. */
function repeated(documents, times) {
  const [source, folder] = [contracts(documents), here(`.data/contracts-${documents}x${times}`)];
  if (existsSync(`${folder}/list.csv`)) return folder;
  mkdirSync(folder);
  const rows = readFileSync(`${source}/list.csv`, 'utf8').trim().split('\r\n').slice(1);
  const list = Array.from({ length: times }, (_, copy) =>
    rows.map((row) => {
      const [file, password] = row.split(',');
      linkSync(`${source}/${file}`, `${folder}/${copy}-${file}`);
      return `${copy}-${file},${password},${copy}-${file}`;
    }),
  );
  writeFileSync(`${folder}/list.csv`, ['file,password,id', ...list.flat()].join('\n'));
  return folder;
}

/** The batch, and one that is ten times as long. */
export function many({ documents, rounds }) {
  console.log(`\n${documents} documents, and ${10 * documents}`);
  const [once, tenfold] = [contracts(documents), repeated(documents, 10)];
  const runs = Array.from({ length: rounds }, () => [sealAll(once, documents), sealAll(tenfold, 10 * documents)]);
  const [short, long] = [0, 1].map((column) => summary(runs.map((round) => round[column])));
  printRow(`${documents}`, short);
  printRow(`${10 * documents}`, long, `${(long.seconds / short.seconds / 10).toFixed(2)} of the time a document`);
}

export function huge({ rounds }) {
  const folder = here('.data/huge');
  if (!existsSync(`${folder}/list.csv`)) {
    mkdirSync(folder, { recursive: true });
    const make = `import pathlib, sys; from generate import make; print(*make((pathlib.Path(sys.argv[1]), 0, 10**9, (6, True))), sep=',')`;
    const { stdout } = measure([PYTHON, '-c', make, `${folder}/huge.pdf`], { env: { PYTHONPATH: here('.') } });
    writeFileSync(`${folder}/list.csv`, `file,password\n${stdout}`);
  }
  console.log('\nOne document of 1 GB');
  printRow('chancery seal', summary(Array.from({ length: rounds }, () => sealAll(folder, 1))));
}

export function start() {
  const runs = Array.from({ length: 41 }, () => [
    measure([...CHANCERY, '--help']),
    measure([process.execPath, '-e', '']),
  ]);
  const [help, node] = [0, 1].map((column) => 1000 * summary(runs.map((round) => round[column])).seconds);
  console.log(
    `\n--help answers in ${help.toFixed(0)} ms, ${(help / node).toFixed(2)} times Node's own ${node.toFixed(0)} ms`,
  );
}
