import { expect, test } from 'vitest';
import { execute, servers } from '../support/backend.ts';
import { filesIn } from '../support/folders.ts';
import { check } from './checker.ts';
import { installation } from './puppeteer.ts';

const leftIn = (at) => ['data/work', 'out', 'evidence'].flatMap((folder) => filesIn(at(folder)));

const [LOG_DOWN, LOG_UP] = servers
  ? [
      `create function down() returns trigger language plpgsql as $$ begin raise 'The log is down.'; end $$;
       create trigger down before insert on events execute function down()`,
      'drop trigger down on events',
    ]
  : [
      `create trigger down before insert on events begin select raise(fail, 'The log is down.'); end`,
      'drop trigger down',
    ];

test.each([
  ['seal', 'plaintext'],
  ['packet', 'sign'],
])('a %s that is cancelled while it waits for %s leaves nothing, and is finished later', async (kind, step) => {
  const { at, run, again, scene } = await installation(kind);
  const cancel = (_, child) => new Promise(() => child.kill('SIGTERM'));
  expect(await run({ on: { [step]: cancel } })).toEqual({ error: 'Cancelled.' });
  const { attempts } = await check(await scene({ unsettled: true, states: { accepted: 1 } }));
  expect([attempts, leftIn(at)]).toMatchObject([[{ errorClass: 'interrupted', purgedAt: expect.any(Number) }], []]);
  await again();
  await check(await scene({ states: { delivered: 1 } }));
});

test.each(['seal', 'packet'])(
  'while the audit log takes no event, a %s commits nothing and leaves nothing',
  async (kind) => {
    const { at, run, again, scene } = await installation(kind);
    const sign = () => execute(at, LOG_DOWN);
    expect(await run({ on: { sign } })).toEqual({ error: expect.stringContaining('The log is down.') });
    await check(await scene({ unsettled: true, states: { validated: 1 } }));
    expect(leftIn(at)).toEqual([]);
    execute(at, LOG_UP);
    await again();
    await check(await scene({ states: { delivered: 1 } }));
  },
);
