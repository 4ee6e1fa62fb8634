import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { scratch } from '../support/folders.ts';
import { pagesNamed } from '../support/packets.ts';
import { form, serviceIn } from '../support/service.ts';

export const PDF = pagesNamed('MARKER-page', 2);
export const NO_ID = '01900000-0000-7000-8000-000000000000';

export const packetOf = (changes = {}) => ({ schemaVersion: 1, key: 'k', documents: [{ id: 'only' }], ...changes });
export const packetForm = (changes = {}, only = PDF) => form({ packet: packetOf(changes), only });

/** A service in a new folder, and `app`, which is a submitter. */
export async function started(options = {}) {
  const at = scratch();
  const service = await serviceIn(at, options);
  return { at, ...service, app: await service.as('submitter') };
}

/** Submits, and gives the job once it has ended. */
export async function finished(caller, body = packetForm(), route = 'POST /v1/packets') {
  const answer = await caller(route, body);
  if (answer.status !== 202) throw new Error(`${answer.status} ${answer.bytes}`);
  return caller.settled(answer.body.id);
}

export const jobIds = async (caller, query = '') =>
  (await caller(`GET /v1/jobs?${query}`)).body.jobs.map(({ id }) => id);

/** The URL of a server that accepts every webhook. */
export async function sink() {
  const server = createServer((request, response) => request.resume().on('end', () => response.end()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/`;
}

/** A form's bytes and headers, for tests that send it by hand. */
export async function encoded(body, { token }) {
  const response = new Response(body);
  const headers = { authorization: `Bearer ${token}`, 'content-type': response.headers.get('content-type') };
  return { bytes: Buffer.from(await response.arrayBuffer()), headers };
}
