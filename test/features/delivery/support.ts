import { expect } from 'vitest';
import { scratch } from '../../support/folders.ts';
import { pagesNamed, single } from '../../support/packets.ts';
import { form, serviceIn } from '../../support/service.ts';

export const OWN_HOOKS = { allowPrivate: ['127.0.0.1'] };
/** The tests' own loopback servers, by a spelling that the rule about TLS takes for another machine. */
export const AS_IF_REMOTE = '::ffff:127.0.0.1';

export const email = (more = {}) => ({ channel: 'email', address: 'zoe@home.example', ...more });
export const webhook = (address, more = {}) => ({ channel: 'webhook', address, ...more });
export const linksIn = ({ text }) => text.match(/http\S+/g);
export const download = async (url) => Buffer.from(await (await fetch(url)).arrayBuffer());

export function sender(api) {
  const submit = (recipients, changes = {}, only = pagesNamed('text', 1)) =>
    api('POST /v1/packets', form({ packet: single(undefined, { recipients, ...changes }), only }));
  const job = async (id) => (await api(`GET /v1/jobs/${id}`)).body;
  async function send(...given) {
    const { status, body } = await submit(...given);
    expect(status, body.detail).toBe(202);
    return body.id;
  }
  return {
    api,
    submit,
    send,
    job,
    outcome: async (...given) => api.settled(await send(...given)),
    until: (id, shape) => expect.poll(() => job(id)).toMatchObject(shape),
    events: async (id) => (await api(`GET /v1/jobs/${id}/events`)).body.events,
  };
}

export async function setUp(settings = {}, { at = scratch(), ...options } = {}) {
  const service = await serviceIn(at, { settings: { webhooks: OWN_HOOKS, drainTime: '1ms', ...settings }, ...options });
  return { at, service, ...sender(await service.as('admin')) };
}
