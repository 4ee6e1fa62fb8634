import { type Command, Option } from 'commander';
import { DELIVERY_EVENTS, type DeliveryEvent } from '../../core/model.ts';
import type { Chancery } from '../../index.ts';
import { type GlobalFlags, opened, withChancery } from '../session.ts';
import { print, printResult } from '../terminal.ts';

export function addTokens(tokens: Command): void {
  const roles = ['submitter', 'operator', 'auditor', 'admin', 'provider'];
  tokens
    .command('create')
    .description('print a new token; only its hash is kept')
    .addOption(new Option('--role <role>', 'what it may do').choices(roles).makeOptionMandatory())
    .option('--label <text>', 'what it is for')
    .option('--expires-in <duration>', 'such as 90d (default: never)')
    .option('--json', 'print its id too')
    .action(async (_, command) => {
      const { role, label, expiresIn: given, ...flags } = command.optsWithGlobals();
      const expiresIn = given === undefined ? given : await secondsIn(given);
      const made = await withChancery(flags, ({ tokens }) => tokens.create({ role, label, expiresIn }));
      printResult(flags, made, made.token);
    });
  tokens
    .command('list')
    .description("list the tenant's tokens")
    .option('--json', 'print one line of JSON a token')
    .action(opened(listTokens));
  tokens
    .command('revoke <id>')
    .description('end a token at once')
    .action(opened(async ({ tokens }, _, id) => print(`Token ${(await tokens.revoke(id)).id} is revoked.`)));
}

export function addWebhooks(webhooks: Command): void {
  webhooks
    .command('add <url>')
    .description('add an endpoint, and print its secret')
    .addOption(new Option('--events <event...>', 'what it is told of, besides outcomes').choices(DELIVERY_EVENTS))
    .option('--json', 'print its id too')
    .action(
      opened<{ events?: DeliveryEvent[] }>(async ({ webhooks }, flags, url) => {
        const added = await webhooks.add(url, { events: flags.events });
        printResult(flags, added, added.secret);
      }),
    );
  webhooks
    .command('list')
    .description("list the tenant's endpoints")
    .option('--json', 'print one line of JSON an endpoint')
    .action(
      opened(async ({ webhooks }, flags) => {
        for (const endpoint of await webhooks.list()) printResult(flags, endpoint, `${endpoint.id}  ${endpoint.url}`);
      }),
    );
  webhooks
    .command('remove <id>')
    .description('remove an endpoint')
    .action(opened(({ webhooks }, _, id) => webhooks.remove(id)));
  webhooks
    .command('secret')
    .description("print the secret that signs what goes to a recipient's own URL")
    .action(opened(({ webhooks }) => print(webhooks.secret())));
}

export async function secondsIn(given: string): Promise<number> {
  const { parseWith } = await import('../../core/json.ts');
  const { duration } = await import('../../core/settings/amounts.ts');
  return Math.ceil(parseWith(duration(3650), given, '--expires-in') / 1000);
}

async function listTokens({ tokens }: Chancery, flags: GlobalFlags): Promise<void> {
  for (const token of await tokens.list()) {
    const { id, role, label, expiresAt, revokedAt } = token;
    const state = revokedAt ? 'revoked' : `expires ${expiresAt ?? 'never'}`;
    printResult(flags, token, `${id}  ${role.padEnd(9)}  ${state}  ${label ?? ''}`);
  }
}
