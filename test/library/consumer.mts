// A user's program. It is compiled against the built package, and then run.
import {
  type AuditEvent,
  type Chancery,
  type ErrorClass,
  JobError,
  type JobResult,
  type JobSummary,
  type migrate,
  open,
  type PacketOptions,
  Refusal,
  type restore,
  type SealOptions,
  UsageError,
  type VerifyOptions,
  type verifyLog,
  type verifyPdf,
} from 'chancery';
import { ChanceryError, type ClientOptions, createClient } from 'chancery/client';
import { type ServeOptions, type Service, serve } from 'chancery/server';

type Client = ReturnType<typeof createClient>;
type Options<Call extends (...given: never[]) => unknown, At extends number> = NonNullable<Parameters<Call>[At]>;
/** The optional members of `T` that refuse `undefined`. */
type Strict<T> = T extends unknown
  ? {
      [Name in keyof T]-?: object extends Pick<T, Name>
        ? Record<Name, undefined> extends Pick<T, Name>
          ? never
          : Name
        : never;
    }[keyof T]
  : never;
type None<Names extends never> = Names;
// @ts-expect-error The check itself finds such a member.
export type Found = None<Strict<{ out?: string }>>;
export type AcceptUndefined = None<
  Strict<
    | SealOptions
    | PacketOptions
    | VerifyOptions
    | ServeOptions
    | ClientOptions
    | Options<typeof migrate, 0>
    | Options<typeof restore, 1>
    | Options<typeof verifyPdf, 1>
    | Options<typeof verifyLog, 1>
    | Options<Chancery['capacity'], 1>
    | Options<Chancery['canary'], 1>
    | Options<Chancery['drill'], 0>
    | Options<Chancery['backups']['create'], 1>
    | Options<Chancery['retention']['erase'], 1>
    | Options<Chancery['tokens']['create'], 0>
    | Options<Client['seal'], 2>
    | Options<Client['waitFor'], 1>
    | Options<Client['jobs']['list'], 0>
  >
>;

export function outcomeOf(result: JobResult, job: JobSummary): string {
  if (result.state === 'delivered') return result.jobId.concat(result.resultSha256);
  if (result.state === 'rejected') return result.errorClass satisfies ErrorClass;
  // @ts-expect-error An unfinished job has no result.
  result.resultSha256.length;
  return job.state === 'delivered' ? job.keyId : job.state;
}

export async function unions(client: Client, { action }: AuditEvent): Promise<unknown[]> {
  const errorClass: ErrorClass | null = (await client.jobs.get('id')).errorClass;
  const [event] = await client.jobs.events('id');
  const remote: typeof action = event?.action;
  // @ts-expect-error There is no such action.
  return [errorClass, remote === 'shredded'];
}

// Forms that earlier releases took.
export const standIn: Service = { url: undefined, close: async () => {} };
export const narrowerCallback: SealOptions = {
  onPlaintext(_: { bytes: Buffer; id: string; jobId: string; source: string; signal: AbortSignal }) {},
};
export interface OwnOptions extends SealOptions {
  label: string;
}
export class OwnError extends JobError {}

const failureOf = (call: Promise<unknown>) =>
  call.then(
    () => undefined,
    (error: unknown) => error,
  );
const seen: Record<string, unknown> = {};
let instance: Chancery;
let url: string;
{
  await using chancery = await open({ data: 'data', config: undefined });
  instance = chancery;
  const missing = await failureOf(chancery.jobs.show('nothing'));
  seen.refusal = missing instanceof Refusal && missing.code;
  const unread = await failureOf(chancery.seal('a.pdf', { passwordFile: 'absent.txt', out: undefined }));
  seen.usage = unread instanceof UsageError && [unread.code, Object(unread.cause).code];
}
{
  await using service = await serve({ data: 'data', worker: undefined, settings: { port: 0, logLevel: 'silent' } });
  url = `${service.url}`;
  const refused = await failureOf(createClient({ url, token: 'wrong' }).me());
  seen.client = refused instanceof ChanceryError && refused.code;
}
seen.isClosed = String(await failureOf(instance.drill()));
seen.isListening = (await failureOf(fetch(url))) === undefined;
const own = new OwnError('unavailable', 'Down.', { cause: 'why' });
seen.own = [own.code, own.cause];
console.log(JSON.stringify(seen));
