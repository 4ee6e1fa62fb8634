import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A folder that lasts as long as the test. Calling it gives a path inside; `write` also puts a file there. */
export function scratch(parent = tmpdir()) {
  const root = realpathSync(mkdtempSync(join(parent, 'chancery-test-')));
  const removals = [() => rmSync(root, { recursive: true, force: true })];
  onTestFinished(() => void removals.map((remove) => remove()));
  const at = (...names) => join(root, ...names);
  at.onRemoval = (remove) => removals.push(remove);
  at.write = (name, content) => {
    mkdirSync(dirname(at(name)), { recursive: true });
    writeFileSync(at(name), content);
    return at(name);
  };
  return at;
}

export function filesIn(folder) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true })
    .filter((name) => statSync(join(folder, name)).isFile())
    .sort();
}

/** Closing any descriptor of a database drops the locks of this process's connections, so another process reads it. */
const bytesOf = (path) =>
  /\.db(-shm)?$/.test(path) ? execFileSync('cat', [path], { maxBuffer: 2 ** 30 }) : readFileSync(path);

/** The files under `folder` that hold any of `texts`. */
export function filesHolding(folder, ...texts) {
  return filesIn(folder).filter((name) => {
    const bytes = bytesOf(join(folder, name));
    return texts.some((text) => bytes.includes(text));
  });
}

export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
