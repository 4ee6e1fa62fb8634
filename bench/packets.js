import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { CHANCERY, here, measure, PYTHON, printRow, summary } from './measure.js';

const COUNT = 500;
export const folder = here(`.data/packets-${COUNT}`);
export const [data, out] = [here('.data/data'), here('.data/out')];

export function prepare() {
  const python = [PYTHON, here('../.tools/bin/python')].find(
    (name) => spawnSync(name, ['-c', 'import pikepdf, pyhanko']).status === 0,
  );
  if (!python)
    throw new Error('The packet benchmark needs pikepdf and pyHanko in one Python, as .ci/run installs them.');
  if (!existsSync(`${folder}/certificate.pem`)) {
    measure([python, here('generate_packets.py'), folder, String(COUNT)]);
    const request =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=Peer -keyout key.pem -out certificate.pem';
    execFileSync('openssl', request.split(' '), { cwd: folder, stdio: 'ignore' });
  }
  return python;
}

export function startAfresh() {
  for (const path of [data, out]) rmSync(path, { recursive: true, force: true });
  measure([...CHANCERY, 'templates', 'add', `${folder}/template.json`, '--data', data]);
}

/** The whole `packet` command, against a script that merges, stamps and signs with the same kind of key. */
export function packets({ rounds }) {
  const python = prepare();
  const files = readdirSync(folder).flatMap((name) => (/^packet-.*json$/.test(name) ? `${folder}/${name}` : []));
  console.log(`\n${COUNT} packets of three documents`);

  function ours() {
    startAfresh();
    return measure([...CHANCERY, 'packet', ...files, '--data', data]);
  }
  const peer = () => measure([python, here('packet_peer.py'), folder, out]);
  const runs = Array.from({ length: rounds }, () => [ours(), peer()]);
  const [chancery, script] = [0, 1].map((column) => summary(runs.map((round) => round[column])));
  printRow('chancery packet', chancery, `${(script.seconds / chancery.seconds).toFixed(2)} times as fast`);
  printRow('pikepdf and pyHanko', script);
}

/** How far one packet raises the peak of a process that has made a few. */
export function packetMemory() {
  prepare();
  console.log('\nMemory for one packet');
  for (const name of ['packet-0100', 'scans', 'pages', 'parts', 'photo']) {
    startAfresh();
    const { used, reserved } = JSON.parse(
      measure([process.execPath, here('one-packet.js'), data, folder, name]).stdout,
    );
    const verdict = used <= reserved ? 'within' : 'OVER';
    console.log(
      `  ${name.padEnd(34)}${(used / 1e6).toFixed(0).padStart(7)} MB, ${verdict} the ${(reserved / 1e6).toFixed(0)} MB reserved`,
    );
  }
  rmSync(data, { recursive: true });
}
