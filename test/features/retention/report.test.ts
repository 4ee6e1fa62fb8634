import { expect, test } from 'vitest';
import { backupOperations } from '../../../src/features/backup/operations.ts';
import { retentionOperations } from '../../../src/features/retention/operations.ts';
import { reportOn } from '../../../src/features/retention/report.ts';
import { DAY, skippingClock } from '../../support/clock.ts';
import { scratch } from '../../support/folders.ts';
import { all, contextIn, openIn } from '../../support/library.ts';
import { pagesNamed, single } from '../../support/packets.ts';

test("the report's total and its pages are those of the whole list, in every layer and at every stage", async () => {
  const [at, clock] = [scratch(), skippingClock({ wakes: false })];
  const context = await contextIn(at, { clock });
  const [retention, { seal, packet }] = [retentionOperations(context), await openIn(at)];
  await retention.policies.add({ name: 'default', inputs: '3d', artifacts: '1d', events: '3d' });
  await retention.layers.add({ name: 'archive', classes: ['artifacts', 'events'] });
  await backupOperations(context).create(at('backup'));
  const files = Array.from({ length: 210 }, (_, index) => at.write(`${index}.pdf`, pagesNamed(`${index}`, 1)));
  await seal([...files.slice(2), at.write('bad.pdf', 'No PDF')]);
  await seal(files[0], { keepOriginal: true, out: at('out') });
  await packet(single(files[1]), { out: at('packet') });

  async function expectAgreement() {
    const whole = await all(retention.report());
    expect(whole.length).toBeGreaterThan(400);
    for (const after of [0, 199, whole.length - 150, whole.length])
      expect(await reportOn(context, 'default', 300, after)).toMatchObject({
        total: whole.length,
        overdue: whole.slice(after, after + 300),
      });
  }
  clock.skip(2 * DAY);
  await expectAgreement();
  await retention.run();
  clock.skip(2 * DAY);
  await expectAgreement();
});
