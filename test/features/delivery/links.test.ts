import { expect, test } from 'vitest';
import { HOUR, skippingClock } from '../../support/clock.ts';
import { mailServer } from '../../support/mail.ts';
import { email, linksIn, setUp } from './support.ts';

test.each([
  ['expires', { linkLifetime: '1h' }, ({ clock }) => clock.skip(HOUR)],
  ['reaches maxLinkLifetime', { maxLinkLifetime: '1h' }, ({ clock }) => clock.skip(HOUR)],
  ['is revoked', {}, ({ api, id }) => api(`DELETE /v1/jobs/${id}/links`)],
])('a mailed link serves ranges uncached until it %s, and then says what to do', async (_, settings, end) => {
  const { smtp, mails } = await mailServer();
  const clock = skippingClock();
  const { api, service, outcome } = await setUp({ smtp, ...settings }, { parts: { clock } });
  const { id } = await outcome([email()]);
  const visit = () => service.anyone(`GET ${linksIn(mails[0])[0]}`, undefined, { range: 'bytes=0-3' });
  const { status, headers, bytes } = await visit();
  expect([status, String(bytes)]).toEqual([206, '%PDF']);
  expect(headers.get('cache-control')).toContain('no-store');

  await end({ api, clock, id });
  const late = await visit();
  expect(late.status).toBe(410);
  expect(String(late.bytes)).toContain('ask for a new one');
});
