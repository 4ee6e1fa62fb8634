import { expect, test, vi } from 'vitest';
import { scratch } from '../support/folders.ts';
import { openIn } from '../support/library.ts';
import { contract } from '../support/pdf.ts';
import { check } from './checker.ts';
import { sceneIn } from './scene.ts';

// The real module, but for a `purge` that removes nothing and says that all is well.
vi.mock('../../src/adapters/workspace/workspace.ts', async () => {
  const { mkdtempSync, readFileSync, rmSync, writeFileSync } = await import('node:fs');
  const [{ tmpdir }, { fileURLToPath }] = [await import('node:os'), await import('node:url')];
  const original = new URL('../../src/adapters/workspace/workspace.ts', import.meta.url);
  const mutant = readFileSync(original, 'utf8')
    .replace(/^export async function purge\(.*\{$/m, '$& return undefined;')
    .replace(/(?<=from ')\.[^']+/g, (path) => fileURLToPath(new URL(path, original)));
  const folder = mkdtempSync(`${tmpdir()}/chancery-mutant-`);
  writeFileSync(`${folder}/workspace.ts`, mutant);
  return import(`${folder}/workspace.ts`).finally(() => rmSync(folder, { recursive: true }));
});

test('with the purge taken out, the product reports success and the checker does not', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const input = at.write('in/a.pdf', contract('MARKER-a', 'PASS-WORD'));
  const results = await chancery.seal(input, { passwords: ['PASS-WORD'], workspace: 'disk' });
  expect(results).toMatchObject([{ state: 'delivered', errorClass: null }]);
  await expect(check(await sceneIn(at))).rejects.toThrow(/^Broken promises:\nplaintext: \S+job-\S+ is left$/);
});
