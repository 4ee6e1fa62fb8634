import { inspect } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { classify, codeOf, JobError } from '../../src/core/errors.ts';
import { parseJson } from '../../src/core/json.ts';
import { traceOf } from '../../src/http/log.ts';
import { factsOf } from '../../src/http/problems.ts';

function failureOf(text) {
  try {
    parseJson(text, 'the file');
  } catch (error) {
    return error;
  }
}

test("a cause reaches no log, job or answer, and our own code is not taken for a system's", () => {
  const cause = Object.assign(new Error('/home/private.pdf'), { code: 'ENOENT' });
  const error = new JobError('unavailable', 'It is down.', { cause });
  expect(error).toMatchObject({ code: 'unavailable', cause });
  expect([codeOf(cause), codeOf(error)]).toEqual(['ENOENT', 'unknown error']);
  expect(inspect([traceOf(error), classify(error), factsOf(error)], { depth: null })).not.toMatch(/private|ENOENT/);
});

test.each([
  ['', 'character 1 (line 1)'],
  ['{"a": 1,}', 'character 9 (line 1)'],
  ['{\n  "password": hunter2\n}', 'character 15 (line 2)'],
  ['{"a": ["hunter2", {}]\n "b": 2}', 'character 2 (line 2)'],
  ['{"a" "hunter2"}', 'character 6 (line 1)'],
  ['["C:\\hunter2"]', 'character 2 (line 1)'],
])('says where %j stops being JSON, and quotes none of it', (text, where) => {
  expect(failureOf(text).message).toContain(where);
  expect(inspect(failureOf(text))).not.toContain('hunter2');
});

test('finds no fault in the JSON before a mistake', () => {
  fc.assert(
    fc.property(fc.json({ stringUnit: 'binary' }), (json) => {
      expect(failureOf(`${json}\n?`).message).toContain('character 1 (line 2)');
    }),
  );
});
