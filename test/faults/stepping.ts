import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { IS_FULL } from '../support/campaign.ts';
import { commandIn } from '../support/command.ts';

const PRELOAD = new URL('steps.js', import.meta.url);

/**
 * Kills a command before each of its durable steps, in a new scene each time. `stage` makes a scene: its folder `at`,
 * the command's `args` and `env`, and `check`, which judges what the kill left. Outside a campaign, only the `chosen` are
 * tried: each is the `nth` whose name matches `step`, or the one that is `later` by so many.
 */
export async function killAtSteps(stage, chosen) {
  const run = ({ at, args, env }, more) =>
    commandIn(at, { env: { ...env, NODE_OPTIONS: `--import=${PRELOAD}`, ...more } })(...args);
  const whole = await stage();
  expect(await run(whole, { STEPS_FILE: whole.at('steps.json') })).toMatchObject({ status: 0 });
  const steps = JSON.parse(readFileSync(whole.at('steps.json'), 'utf8'));
  const indexes = chosen.map(
    ({ step, nth = 1, later = 0 }) => [...steps.keys()].filter((index) => step.test(steps[index]))[nth - 1] + later,
  );
  expect(indexes, steps.join('\n')).not.toContain(Number.NaN);

  for (const index of IS_FULL ? steps.keys() : indexes) {
    const scene = await stage();
    const { status } = await run(scene, { KILL_AT: `${index + 1}` });
    try {
      // Writes that overlap can share a step, so another run may have a few less.
      if (index < steps.length - 5) expect(status).toBeNull();
      await scene.check();
    } catch (error) {
      error.message = `Killed before step ${index + 1}, "${steps[index]}": ${error.message}`;
      throw error;
    }
  }
}

export const TIME_LIMIT = { timeout: IS_FULL ? 3_600_000 : 300_000 };
