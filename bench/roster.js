import { rmSync, writeFileSync } from 'node:fs';
import MarkdownIt from 'markdown-it';
import { CHANCERY, here, measure, printRow, summary } from './measure.js';
import { data, folder, out, prepare, startAfresh } from './packets.js';

const ROWS = 1000;
const ENGINES = ['chromium', 'weasyprint'];

const PARAGRAPH =
  'The school day begins at half past eight, and ends at four. Lunch is served in the hall, and pupils may bring their own. ' +
  'Please tell the office of any change of address, doctor or diet, so that our records stay true through the year.';

const LETTER = `{Guardian}, {Address}

# An offer of a place

Dear {Guardian},

We are glad to offer **{Student}** a place in Year {Year}. The fees for the year are these:

| Item | Amount |
| --- | ---: |
| Tuition | {Tuition} |
| Meals | 480.00 |
| Books and trips | 215.00 |

${['The school day', 'Uniform', 'Travel'].map((title) => `## ${title}\n\n${PARAGRAPH}\n\n${PARAGRAPH}`).join('\n\n')}

## To accept

1. Read the agreement that follows this letter.
2. Reply by **15 March**, and quote the number {ID}.

${PARAGRAPH}

Yours sincerely,

The admissions office
`;

const STYLE =
  '<meta charset="utf-8"><style>@page { size: A4; margin: 25mm } body { font: 11pt/1.5 "Noto Sans" }</style>';

const PACKET = {
  schemaVersion: 1,
  key: ['{ID}', 'offer', 1],
  subjects: ['{ID}'],
  documents: [
    { id: 'offer', letter: 'offer.md' },
    { id: 'agreement', file: '0-agreement.pdf' },
    { id: 'fees', file: '0-fees.pdf' },
  ],
  template: 'bench@1',
};

function rosterOf(count) {
  const path = `${folder}/roster-${count}.csv`;
  const name = (number) =>
    (number * 2_654_435_761)
      .toString(36)
      .replace(/\d/g, 'e')
      .replace(/^./, (first) => first.toUpperCase());
  const rows = Array.from({ length: count }, (_, at) =>
    [
      `S${at}`,
      `${name(at + 1)} ${name(at + 7)}`,
      `${name(at + 3)} ${name(at + 7)}`,
      `${at} Mill Lane`,
      7 + (at % 5),
      `${9000 + at}.50`,
    ].join(),
  );
  writeFileSync(path, ['ID,Student,Guardian,Address,Year,Tuition', ...rows].join('\n'));
  return path;
}

function ours(count) {
  startAfresh();
  const run = measure([
    ...CHANCERY,
    'packet',
    `${folder}/offer.json`,
    '--rows',
    rosterOf(count),
    '--data',
    data,
    '--json',
  ]);
  return { ...run, stdout: run.stdout.slice(0, run.stdout.indexOf('\n')) };
}

function setUp() {
  const python = prepare();
  writeFileSync(`${folder}/offer.md`, LETTER);
  writeFileSync(`${folder}/offer.html`, STYLE + new MarkdownIt().render(LETTER));
  writeFileSync(`${folder}/offer.json`, JSON.stringify(PACKET));
  return python;
}

/** A two-page letter and two shared PDFs a row, branded and signed, against a script with the faster of two renderers. */
export function roster({ rounds }) {
  const python = setUp();
  function peer(engine, count) {
    rmSync(out, { recursive: true, force: true });
    return measure([python, here('roster_peer.py'), folder, out, rosterOf(count), `${folder}/offer.html`, engine]);
  }
  console.log(`\n${ROWS} rows`);
  const runs = Array.from({ length: rounds }, () => [ours(ROWS), ...ENGINES.map((engine) => peer(engine, ROWS))]);
  const [chancery, ...scripts] = runs[0].map((_, column) => summary(runs.map((round) => round[column])));
  const [{ pages }] = JSON.parse(runs[0][0].stdout).outputs;
  const ratio = Math.min(...scripts.map(({ seconds }) => seconds)) / chancery.seconds;
  printRow('chancery packet --rows', chancery, `${ratio.toFixed(2)} times as fast as the faster, ${pages} pages each`);
  for (const [at, engine] of ENGINES.entries()) printRow(`${engine}, pikepdf and pyHanko`, scripts[at]);
}

/** Whether ten times the rows take ten times as long, and no more memory. */
export function longRoster() {
  setUp();
  console.log('\nA longer roster');
  const [short, long] = [ours(ROWS), ours(10 * ROWS)];
  printRow(`${ROWS} rows`, short);
  printRow(`${10 * ROWS} rows`, long, `${(long.seconds / short.seconds / 10).toFixed(2)} of the time a row`);
  rmSync(data, { recursive: true });
}
