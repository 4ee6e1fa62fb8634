// Refuses an import that points up the layers of src/, or that closes a circle between folders.
// docs/architecture.md explains the layers. Imports of types and dynamic imports count too.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** From the bottom up. */
const LAYERS = [
  'core',
  'adapters',
  'engine',
  'features',
  'kinds',
  'intake',
  'app',
  'index.ts',
  'http',
  'client',
  'cli',
];
/** Each folder of these layers is a unit of its own. */
const DIVIDED = ['core', 'adapters', 'features', 'kinds'];
const IMPORT = /(?:from|import|declare module)\s*\(?\s*'(\.[^']+)'/g;

const root = process.argv[2] ?? 'src';
const layerOf = (file) => file.split('/')[0];
const rankOf = (file) => LAYERS.indexOf(layerOf(file));
const unitOf = (file) => file.split('/', DIVIDED.includes(layerOf(file)) ? 2 : 1).join('/');

const faults = [];
/** By unit, the units that it imports, each with an example. */
const uses = new Map();
for (const file of readdirSync(root, { recursive: true }).filter((name) => name.endsWith('.ts'))) {
  if (rankOf(file) < 0) faults.push(`${file} is in no layer.`);
  for (const [, path] of readFileSync(join(root, file), 'utf8').matchAll(IMPORT)) {
    const target = join(dirname(file), path);
    const [from, to] = [unitOf(file), unitOf(target)];
    if (rankOf(target) > rankOf(file)) faults.push(`${file} imports ${target}, which is in a higher layer.`);
    else if (from !== to) uses.set(from, new Map(uses.get(from)).set(to, `${file} imports ${target}`));
  }
}

const cleared = new Set();
function visit(unit, trail) {
  if (trail.includes(unit)) {
    const circle = trail.slice(trail.indexOf(unit));
    const steps = circle.map((from, index) => uses.get(from).get(circle[index + 1] ?? unit));
    faults.push(`These imports close a circle:\n  ${steps.join('\n  ')}`);
  } else if (!cleared.has(unit)) {
    for (const next of uses.get(unit)?.keys() ?? []) visit(next, [...trail, unit]);
    cleared.add(unit);
  }
}
for (const unit of uses.keys()) visit(unit, []);

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
