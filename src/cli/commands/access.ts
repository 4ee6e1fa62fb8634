import { parseWith } from '../../core/json.ts';
import { duration } from '../../core/settings/amounts.ts';
import type { Chancery } from '../../index.ts';
import { type GlobalFlags, withChancery } from '../session.ts';
import { print, printJson } from '../terminal.ts';

type Flags = GlobalFlags & { json?: boolean };
type Wanted = Omit<Parameters<Chancery['tokens']['create']>[0], 'expiresIn'> & { expiresIn?: string };

export function createToken({ role, label, expiresIn: given, ...flags }: Flags & Wanted): Promise<void> {
  const expiresIn = given === undefined ? given : Math.ceil(parseWith(duration(3650), given, '--expires-in') / 1000);
  return withChancery(flags, async ({ tokens }) => {
    const made = await tokens.create({ role, label, expiresIn });
    if (flags.json) printJson(made);
    else print(made.token);
  });
}

export function listTokens(flags: Flags): Promise<void> {
  return withChancery(flags, async ({ tokens }) => {
    for (const token of await tokens.list()) {
      const { id, role, label, expiresAt, revokedAt } = token;
      if (flags.json) printJson(token);
      else
        print(`${id}  ${role.padEnd(9)}  ${revokedAt ? 'revoked' : `expires ${expiresAt ?? 'never'}`}  ${label ?? ''}`);
    }
  });
}

export function revokeToken(id: string, flags: Flags): Promise<void> {
  return withChancery(flags, async ({ tokens }) => print(`Token ${(await tokens.revoke(id)).id} is revoked.`));
}

export function addWebhook(url: string, flags: Flags): Promise<void> {
  return withChancery(flags, async ({ webhooks }) => {
    const added = await webhooks.add(url);
    if (flags.json) printJson(added);
    else print(added.secret);
  });
}

export function listWebhooks(flags: Flags): Promise<void> {
  return withChancery(flags, async ({ webhooks }) => {
    for (const endpoint of await webhooks.list()) {
      if (flags.json) printJson(endpoint);
      else print(`${endpoint.id}  ${endpoint.url}`);
    }
  });
}

export function removeWebhook(id: string, flags: Flags): Promise<void> {
  return withChancery(flags, ({ webhooks }) => webhooks.remove(id));
}

export function webhookSecret(flags: Flags): Promise<void> {
  return withChancery(flags, async ({ webhooks }) => print(webhooks.secret()));
}
