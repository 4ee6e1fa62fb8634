import { expect, onTestFinished } from 'vitest';
import { ADAPTERS } from '../../src/adapters/open.ts';
import { serve } from '../../src/http/serve.ts';
import { backEndOf } from './backend.ts';
import { openIn } from './library.ts';

const QUICK = { port: 0, diskFreePercent: 0, retryDelay: '1ms', threads: 1, logLevel: 'debug' };

/** A multipart body. A Buffer becomes a file, a string a field, and anything else a field of JSON. */
export function form(parts) {
  const body = new FormData();
  for (const [name, value] of Array.isArray(parts) ? parts : Object.entries(parts)) {
    if (Buffer.isBuffer(value)) body.append(name, new Blob([value]), `${name}.pdf`);
    else body.append(name, typeof value === 'string' ? value : JSON.stringify(value));
  }
  return body;
}

/** `call('POST /v1/jobs/1/links', body, headers)` gives `{ status, headers, bytes, body }`. */
export function callerOf(url, token) {
  async function call(request, body = undefined, more = {}) {
    const [method, path] = request.split(' ');
    const isJson = body !== undefined && !(body instanceof FormData);
    const headers = {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(isJson && { 'content-type': 'application/json' }),
      ...more,
    };
    const response = await fetch(new URL(path, url), { method, headers, body: isJson ? JSON.stringify(body) : body });
    const bytes = Buffer.from(await response.arrayBuffer());
    const isParsed = /[/+]json/.test(response.headers.get('content-type')) && bytes.length > 0;
    return {
      status: response.status,
      headers: response.headers,
      bytes,
      body: isParsed ? JSON.parse(bytes) : undefined,
    };
  }
  /** Waits until a job is in one of `states`, and gives it. */
  async function settled(id, states = ['delivered', 'rejected']) {
    const job = async () => (await call(`GET /v1/jobs/${id}`)).body;
    await expect.poll(async () => (await job()).state).toBeOneOf(states);
    return job();
  }
  return Object.assign(call, { settled, token });
}

/**
 * The service in this process, with its data in `at('data')`, closed when the test ends.
 * @param options `settings`, other options of `serve`, and `parts` to replace, such as the clock
 */
export async function serviceIn(at, { settings = {}, parts = {}, ...options } = {}) {
  const logged = [];
  const log = { write: (line) => void logged.push(line) };
  const service = await serve(
    { data: at('data'), settings: { ...QUICK, ...backEndOf(at), ...settings }, log, ...options },
    { ...ADAPTERS, ...parts },
  );
  onTestFinished(() => service.close());

  /** A caller with a new token. */
  async function as(role, tenant = 'default', more = {}) {
    const chancery = await openIn(at, { ...settings, tenant });
    const { id, token } = await chancery.tokens.create({ role, ...more });
    await chancery.close();
    return Object.assign(callerOf(service.url, token), { id });
  }
  return { ...service, logged, as, anyone: callerOf(service.url) };
}

/** The built `serve`, once it listens. `chancery` is what `commandIn` gave. */
export async function served(chancery, ...flags) {
  const run = chancery('serve', '--port', '0', ...flags);
  await expect
    .poll(() => run.output.stdout + (run.child.exitCode === null ? '' : run.output.stderr))
    .toContain('listening on');
  return { run, url: /http\S+/.exec(run.output.stdout)[0] };
}
