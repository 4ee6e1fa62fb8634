// one-packet.js DATA FOLDER NAME: prints the bytes that one packet added to the peak, and the bytes reserved for it.
import { readFileSync, writeFileSync } from 'node:fs';
import { open } from '../dist/index.js';

const [data, folder, name] = process.argv.slice(2);
const peak = () => 1024 * /VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1];

const chancery = await open({ data, settings: { threads: 1 } });
await chancery.packet(
  Array.from({ length: 50 }, (_, index) => `${folder}/packet-${String(index).padStart(4, '0')}.json`),
);
// proc(5): this sets the peak back to what is resident.
writeFileSync('/proc/self/clear_refs', '5');
const before = peak();
const [{ jobId, reason }] = await chancery.packet(`${folder}/${name}.json`);
const used = peak() - before;
if (reason) throw new Error(reason);
console.log(JSON.stringify({ used, reserved: (await chancery.jobs.show(jobId)).attempts.at(-1).memoryBytes }));
await chancery.close();
