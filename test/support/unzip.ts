import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** A zip's files by their paths, as Info-ZIP extracts them. */
export function unzipped(at, zip) {
  const name = randomUUID();
  at.write(`${name}.zip`, zip);
  execFileSync('unzip', ['-q', at(`${name}.zip`), '-d', at(name)], { env: { ...process.env, LC_ALL: 'C.UTF-8' } });
  const paths = readdirSync(at(name), { recursive: true, encoding: 'utf8' }).filter((path) =>
    statSync(join(at(name), path)).isFile(),
  );
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(at(name), path))]));
}
