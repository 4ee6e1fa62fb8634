import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { classOf, decrypt } from '../../support/decrypt.ts';
import { sha256 } from '../../support/folders.ts';

// Users' evidence holds these digests. A change to the bytes is a new output format, never a new digest here.
const fixture = (name) => readFileSync(new URL(`../../fixtures/golden/${name}`, import.meta.url));
const digests = JSON.parse(fixture('digests.json'));

for (const [format, files] of Object.entries(digests)) {
  test.each(Object.entries(files))(`output format ${format} still gives the same bytes for %s`, (name, digest) => {
    expect(sha256(decrypt(fixture(name), ['secret'], format).bytes)).toBe(digest);
  });
}

test('an output format from a later release is refused', () => {
  expect(classOf(() => decrypt(fixture('r6-table.pdf'), ['secret'], '99'))).toBe('validation_failed');
});
