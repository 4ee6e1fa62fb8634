import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/folders.ts';

const SCRIPT = join(import.meta.dirname, '../../scripts/check-imports.js');

function checked(files) {
  const at = scratch();
  for (const [name, source] of Object.entries(files)) at.write(name, source);
  const { status, stderr } = spawnSync(process.execPath, [SCRIPT, at()], { encoding: 'utf8' });
  return { status, stderr };
}

test('imports that point down, or one way within a layer, pass', () => {
  const files = {
    'core/clock.ts': '',
    'features/audit/log.ts': "import { now } from '../../core/clock.ts';",
    'features/backup/create.ts': "import { log } from '../audit/log.ts';",
  };
  expect(checked(files)).toEqual({ status: 0, stderr: '' });
});

test.each([
  "import { work } from '../engine/worker.ts';",
  "import type { Worker } from '../engine/worker.ts';",
  "import '../engine/worker.ts';",
  "export * from '../engine/worker.ts';",
  "await import('../engine/worker.ts');",
])('an import that points up is refused: %s', (source) => {
  expect(checked({ 'core/clock.ts': source, 'engine/worker.ts': '' })).toEqual({
    status: 1,
    stderr: 'core/clock.ts imports engine/worker.ts, which is in a higher layer.\n',
  });
});

test('a circle of folders is refused with each of its imports, though no file is in a circle', () => {
  const { status, stderr } = checked({
    'features/audit/one.ts': "import '../backup/two.ts';",
    'features/backup/one.ts': "import '../retention/two.ts';",
    'features/retention/one.ts': "import '../audit/two.ts';",
  });
  expect(status).toBe(1);
  expect(stderr.trim().split(/\n */).sort()).toEqual([
    'These imports close a circle:',
    'features/audit/one.ts imports features/backup/two.ts',
    'features/backup/one.ts imports features/retention/two.ts',
    'features/retention/one.ts imports features/audit/two.ts',
  ]);
});

test('a folder that is in no layer is refused', () => {
  expect(checked({ 'utils/text.ts': '' })).toEqual({ status: 1, stderr: 'utils/text.ts is in no layer.\n' });
});
