import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { createClient } from '../../src/client/index.ts';
import { MAIN } from '../support/command.ts';
import { inProject } from '../support/manual.ts';
import { PATH } from '../support/programs.ts';

export const read = (path) => readFileSync(inProject(path), 'utf8');

export const pairOf = (assignment) => /^([^=]+)=(.*)$/.exec(assignment).slice(1);

/** Gives a `PATH` on which `chancery` is `main`. */
export function install(at, main = MAIN) {
  mkdirSync(at('bin'));
  symlinkSync(main, at('bin/chancery'));
  return [at('bin'), dirname(process.execPath), PATH].join(':');
}

/** Runs a program with only the variables in `env`. Awaiting it gives how it ended. */
export function launch([program, ...args], env, cwd = '/', user = {}) {
  const child = spawn(program, args, { ...user, cwd, env, stdio: ['ignore', 'pipe', 'pipe'], detached: true });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].on('data', (chunk) => {
      output[name] += chunk;
    });
  }
  const ended = once(child, 'close').then(([status]) => ({ status, ...output }));
  const signal = (name) => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, name);
    return ended;
  };
  onTestFinished(() => signal('SIGKILL').then(() => {}));
  return Object.assign(ended, { output, signal });
}

export async function addressOf(service) {
  await expect.poll(() => service.output.stdout + service.output.stderr).toContain('listening on');
  return /listening on (\S+)/.exec(service.output.stdout)[1];
}

/** Has the service make the example's branded packet, which needs the vault, the PDF threads and the fonts. */
export async function expectToDeliver(service, env) {
  const url = await addressOf(service);
  const template = await launch(['chancery', 'templates', 'add', inProject('examples/enrolment/template.json')], env);
  expect(template).toMatchObject({ status: 0 });
  const token = await launch(['chancery', 'tokens', 'create', '--role', 'submitter'], env);
  const client = createClient({ url, token: token.stdout.trim() });
  const packet = JSON.parse(read('examples/enrolment/zoe.json'));
  const files = packet.documents.map(({ id, file }) => [id, readFileSync(inProject(`examples/enrolment/${file}`))]);

  const { id } = await client.packet(packet, Object.fromEntries(files));

  expect(await client.waitFor(id, { signal: AbortSignal.timeout(60_000) })).toMatchObject({ state: 'delivered' });
  expect(await (await client.jobs.download(id, 'enrolment.pdf')).text()).toMatch(/^%PDF-/);
}
