// npm run bench [-- NAME...] [--documents N] [--rounds N]
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { audit } from './audit.js';
import { backlog } from './backlog.js';
import { backups } from './backups.js';
import { batch } from './batch.js';
import { bigBatch } from './big-batch.js';
import { bomb } from './bomb.js';
import { deliveries } from './deliveries.js';
import { huge, many, start } from './extremes.js';
import { packetMemory, packets } from './packets.js';
import { postgres } from './postgres.js';
import { longRoster, roster } from './roster.js';
import { latency, transfer } from './service.js';
import { idleWatch } from './watch.js';
import { word } from './word.js';
import { journalCost, workers } from './workers.js';
import { zips } from './zips.js';

const BENCHMARKS = {
  batch,
  zips,
  many,
  huge,
  start,
  postgres,
  workers,
  journalCost,
  backups,
  backlog,
  bomb,
  packets,
  packetMemory,
  word,
  roster,
  longRoster,
  transfer,
  latency,
  audit,
  deliveries,
  bigBatch,
  idleWatch,
};
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { documents: { type: 'string', default: '4000' }, rounds: { type: 'string', default: '5' } },
});

console.log(`${cpus()[0].model}, ${availableParallelism()} cores, Node ${process.version}`);
for (const name of positionals.length > 0 ? positionals : Object.keys(BENCHMARKS)) {
  await BENCHMARKS[name]({ documents: Number(values.documents), rounds: Number(values.rounds) });
}
