import { cpSync, readdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { restore } from '../../../src/index.ts';
import { killAtSteps, TIME_LIMIT } from '../../faults/stepping.ts';
import { backEndOf } from '../../support/backend.ts';
import { filesIn } from '../../support/folders.ts';
import { needing } from '../../support/programs.ts';
import { startVault } from '../../support/vault.ts';
import {
  backedUp,
  bareCopyOf,
  entriesIn,
  eventsOf,
  expectRestorable,
  expectWhole,
  keysIn,
  packetIn,
  place,
  using,
} from './support.ts';

test('a killed backup is listed only if it restores, and leaves nothing that outlives an erasure', TIME_LIMIT, () =>
  killAtSteps(async () => {
    const at = place();
    const [{ jobId }] = await using(at, (chancery) => chancery.packet(packetIn(at, 'a')));
    at.write('backups/.keep', '');
    const file = at('backups/monday');
    const check = () =>
      using(at, async ({ backups, retention }) => {
        await retention.erase(jobId);
        await retention.run();
        const left = filesIn(at('backups'));
        const state = async () => (await retention.manifest(jobId)).classes.artifacts.state;
        if (left.includes('monday')) expect([left, await state()]).toEqual([['.keep', 'monday'], 'deleting']);
        else {
          expect([left, await state(), await backups.list()]).toEqual([['.keep'], 'deleted', []]);
          await backups.create(file);
        }
        const listed = await backups.list();
        expect(listed).toMatchObject([{ path: file, state: 'ok' }]);
        expect(await bareCopyOf(at).restore(file, at('journal'))).toMatchObject({ objects: 0, signing: true });
        await backups.remove(listed[0].id);
        await retention.run();
        expect([filesIn(at('backups')), entriesIn(at('journal')), await state()]).toEqual([['.keep'], [], 'deleted']);
      });
    return { at, env: at.env, args: ['backup', file], check };
  }, [{ step: /create backups/ }, { step: /rename backups/ }, { step: /rename backups/, later: 1 }]),
);

test('a killed restore is finished by the next, and the backup can then be restored again', TIME_LIMIT, async () => {
  const scene = await backedUp();
  const [file, journal] = [scene.at('backup'), scene.at('journal')];
  await killAtSteps(async () => {
    const at = bareCopyOf(scene.at);
    async function check() {
      // What it left of the journal must not pass for whole. It is tried in a copy, which a restore writes to.
      const other = bareCopyOf(scene.at);
      at.write('journal/.keep', '');
      cpSync(at('journal'), other('journal'), { recursive: true });
      if ((await other.restore(file)).signing) await expectWhole(other, scene);

      expect(await at.restore(file, journal)).toMatchObject({ incomplete: [], signing: true });
      expect(entriesIn(at('journal'))).toEqual(expect.arrayContaining(entriesIn(journal)));
      await expectWhole(at, scene);
      await expectRestorable(scene, at('journal'));
    }
    return { at, env: at.env, args: ['restore', file, '--journal', journal], check };
  }, [{ step: /write journal\/ID/, nth: 5 }, { step: /write vault\/ID|PUT/ }]);
});

test('a killed rotation of the master key loses no key, and leaves none astray', TIME_LIMIT, () =>
  killAtSteps(async () => {
    const scene = await backedUp();
    const { at, made } = scene;
    const [first] = keysIn(at);
    async function check() {
      await expectRestorable(scene);
      await using(at, async (chancery) => {
        await chancery.keys.rotateMaster();
        expect(await eventsOf(chancery, 'keys_rotated')).toHaveLength(keysIn(at).length - 1);
        await expectRestorable(scene);
        await chancery.backups.remove(made.id);
      });
      expect(keysIn(at)).toEqual([expect.not.stringMatching(first)]);
      expect(readdirSync(at('data')).filter((name) => name.startsWith('master.key'))).toEqual(['master.key']);
      await expectWhole(at, scene);
    }
    return { at, env: at.env, args: ['keys', 'rotate', 'master'], check };
  }, [{ step: /rename data\/master/ }, { step: /create journal\/ID/, nth: 2, later: 3 }]),
);

test('a killed rotation of the signing keys replaces both or neither, and is in the log if it did', TIME_LIMIT, () =>
  killAtSteps(async () => {
    const at = place();
    const since = await using(at, async ({ keys, backups, audit }) => {
      await keys.certificate();
      await backups.create(at('backup'));
      return audit.checkpoint();
    });
    async function countRotations(chancery) {
      const pems = [await chancery.keys.export(), await chancery.keys.certificate()];
      const { length } = await eventsOf(chancery, 'keys_rotated');
      expect(pems.map((pem) => pem.match(/BEGIN/g).length)).toEqual([length + 1, length + 1]);
      expect(await chancery.audit.verify({ since })).toMatchObject({ verified: true });
      return length;
    }
    async function check() {
      const count = await using(at, async (chancery) => {
        await countRotations(chancery);
        await chancery.keys.rotateSigning();
        return countRotations(chancery);
      });
      const copy = bareCopyOf(at);
      await copy.restore(at('backup'), at('journal'));
      expect(await using(copy, countRotations)).toBe(count);
    }
    return { at, env: at.env, args: ['keys', 'rotate', 'signing'], check };
  }, [{ step: /commit/, later: 1 }]),
);

needing('vault')(
  'a killed rotation in Transit is finished by the next, and earlier backups open',
  TIME_LIMIT,
  async () => {
    const vault = await startVault();
    onTestFinished(() => vault.stop());
    await vault.call('transit/keys/master');
    const transit = { vaultServer: vault.server, masterKeyTransit: 'transit/master' };
    const inTransit = (at) => Object.assign(at, { settings: { ...at.settings, ...transit } });
    await killAtSteps(async () => {
      const scene = await backedUp(inTransit(place()));
      const { at } = scene;
      at.write('data/config.json', JSON.stringify(transit));
      async function check() {
        await using(at, async ({ keys, backups }) => {
          await keys.rotateMaster();
          expect(await backups.list()).toMatchObject([{ state: 'ok' }]);
        });
        const copy = inTransit(place());
        const settings = { ...backEndOf(copy), ...copy.settings };
        await restore(at('backup'), { data: copy('data'), settings, journal: at('journal') });
        await expectWhole(copy, scene);
      }
      return { at, env: at.env, args: ['keys', 'rotate', 'master'], check };
    }, [{ step: /rotate/, later: 1 }]);
  },
);
