import { generateKeyPairSync, sign } from 'node:crypto';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { ADAPTERS } from '../../src/adapters/open.ts';
import { openContext } from '../../src/app/open.ts';
import { open } from '../../src/index.ts';
import { backEndOf } from './backend.ts';

const QUICK = { diskFreePercent: 0, retryDelay: '1ms', threads: 1 };

/** The library, with its data in `at('data')`, closed when the test ends. */
export async function openIn(at, settings = {}, options = {}) {
  const chancery = await open({ data: at('data'), settings: { ...QUICK, ...backEndOf(at), ...settings }, ...options });
  onTestFinished(() => chancery.close());
  return chancery;
}

/** The wired parts themselves, for tests that replace the clock or wrap the store. */
export async function contextIn(at, { settings = {}, signer = undefined, ...parts } = {}) {
  const options = { data: at('data'), settings: { ...QUICK, ...backEndOf(at), ...settings }, signer };
  const context = await openContext(options, { ...ADAPTERS, ...parts });
  onTestFinished(() => context.close());
  return context;
}

export async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

export function exported(audit, format = 'jsonl') {
  const stream = new PassThrough();
  audit.write(stream, format).then(
    () => stream.end(),
    (error) => stream.destroy(error),
  );
  return text(stream);
}

/** A signer that notes its calls, and runs `before(callNumber)` ahead of each. */
export function watchedSigner(before = (_call) => {}, keys = generateKeyPairSync('ed25519')) {
  const calls = [];
  return {
    keys,
    calls,
    publicKey: keys.publicKey,
    async sign(bytes, { idempotencyKey }) {
      await before(calls.push({ bytes, idempotencyKey }));
      return sign(null, bytes, keys.privateKey);
    },
  };
}

/** A promise that the test settles, with `open`. */
export function latch() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}

/** A clock that stands still until `advance` moves it. */
export function manualClock(now = Date.now()) {
  const timers = new Set();
  return {
    now: () => now,
    after(delay, callback) {
      const timer = { at: now + delay, callback };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    advance(milliseconds) {
      now += milliseconds;
      for (const timer of [...timers].filter(({ at }) => at <= now)) if (timers.delete(timer)) timer.callback();
    },
  };
}
