import { type DestinationStream, type Logger, pino } from 'pino';
import type { AuditEvent } from '../adapters/database/events.ts';
import { classify, codeOf } from '../core/errors.ts';
import type { Context } from '../engine/context.ts';
import type { MailPause } from '../features/delivery/pause.ts';

/** All that is logged of an error. Its message is left out, since it may name a person or a file. */
export function traceOf(error: unknown): object {
  const frames =
    error instanceof Error ? error.stack?.slice(error.stack.indexOf(error.message) + error.message.length) : undefined;
  const at = [...(frames ?? '').matchAll(/at (?:async )?(\S+) \(/g)].map(([, name]) => name);
  return { errorClass: classify(error).errorClass, code: codeOf(error), at };
}

/** JSON lines on standard error. Whatever a library passes as a request or an error is cut down to what holds no secret. */
export function openLog({ settings, store }: Context, destination: DestinationStream = process.stderr): Logger {
  const serializers = { err: traceOf, req: ({ method }: { method: string }) => ({ method }), res: () => undefined };
  const hooks = {
    // Fastify passes an error's message, or a URL, as the text of its own lines.
    logMethod(this: Logger, [facts, text]: unknown[], method: (...line: unknown[]) => void) {
      const isOurs = typeof facts === 'object' && facts !== null && !(facts instanceof Error) && !('err' in facts);
      if (typeof facts === 'object')
        method.call(this, facts instanceof Error ? { err: facts } : facts, isOurs ? text : 'error');
    },
  };
  const log = pino(
    {
      level: settings.logLevel,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      serializers,
      hooks: hooks as never,
    },
    destination,
  );
  store.watch(({ events }) => {
    if (!log.isLevelEnabled('info')) return;
    for (const { body } of events) {
      const { tenant, jobId, actor, from, to, action, errorClass, reasonCode }: AuditEvent = JSON.parse(body);
      const isNotable = action || errorClass || to === 'accepted' || to === 'delivered';
      log[isNotable ? 'info' : 'debug']({ tenant, jobId, actor, from, to, action, errorClass, reasonCode }, 'event');
    }
  });
  return log;
}

export const mailPauseLog = (log: Logger) => (pause: MailPause | undefined) =>
  pause ? log.error({ code: pause.error, smtpStatus: pause.smtpStatus }, 'mail paused') : log.info({}, 'mail resumed');

const QUIET_TIME = 10_000;

/** Logs the failures of background work. One that repeats, as in an outage, is logged every ten seconds. */
export function failureLog({ clock }: Context, log: Logger): (during: string, error: unknown) => void {
  const loggedAt = new Map<string, number>();
  return (during, error) => {
    const line = { during, ...traceOf(error) };
    const key = JSON.stringify(line);
    if (clock.now() - (loggedAt.get(key) ?? 0) < QUIET_TIME) return;
    loggedAt.set(key, clock.now());
    log.error(line, 'failure');
  };
}
