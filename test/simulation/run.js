// npm run simulate -- FIRST [LAST] [--trace] [--until REGEX] [--with FEATURE]... [--without SAFEGUARD]...
import { parseArgs } from 'node:util';
import { load, REMOVALS } from './build.js';

const REPORT_EVERY = 1000;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    trace: { type: 'boolean' },
    until: { type: 'string' },
    with: { type: 'string', multiple: true, default: [] },
    without: { type: 'string', multiple: true, default: [] },
  },
});
const [first, last = first] = positionals.map(Number);
if (![first, last].every(Number.isInteger) || last < first || values.without.some((name) => !(name in REMOVALS))) {
  console.error(
    `Usage: npm run simulate -- FIRST [LAST] [--trace] [--until REGEX] [--with FEATURE]... [--without ${Object.keys(REMOVALS).join('|')}]...`,
  );
  process.exit(2);
}

const simulate = await load(values.without);
const totals = {};
let failures = 0;
for (let seed = first; seed <= last; seed++) {
  const trace = values.trace ? [] : undefined;
  const outcome = await simulate(seed, trace, values.with).catch((error) => error);
  if (trace) console.log([`Trace of seed ${seed}:`, ...trace].join('\n'));
  if (outcome instanceof Error) {
    failures++;
    console.log(`Seed ${seed}: ${outcome.name === 'AssertionError' ? outcome.message : outcome.stack}`);
    if (values.until && new RegExp(values.until).test(outcome.message)) break;
  } else for (const [what, count] of Object.entries(outcome)) totals[what] = (totals[what] ?? 0) + count;
  if (seed % REPORT_EVERY === 0 || seed === last) {
    const each = (process.cpuUsage().user + process.cpuUsage().system) / 1000 / (seed - first + 1);
    console.log(`Seeds ${first} to ${seed}: ${failures} failed, ${each.toFixed(1)} ms of CPU each.`);
  }
  // Lets Node free what the native code holds.
  await new Promise(setImmediate);
}
for (const what of Object.keys(totals).sort()) console.log(`${String(totals[what]).padStart(9)} ${what}`);
process.exitCode = failures > 0 ? 1 : 0;
