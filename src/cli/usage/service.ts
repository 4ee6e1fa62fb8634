import { type Command, Option } from 'commander';

const service = () => import('../commands/service.ts');
const access = () => import('../commands/access.ts');

export function addService(chancery: Command): void {
  chancery
    .command('serve')
    .description('run the HTTP API, and a worker')
    .option('--port <port>', 'the port (default: 8080; 0 takes a free one)')
    .option('--host <host>', 'the address to listen on (default: 127.0.0.1)')
    .option('--no-worker', 'leave the jobs to "chancery worker"')
    .action(async (_, command) => (await service()).serve(command.optsWithGlobals(), true));
  chancery
    .command('worker')
    .description('work on the jobs that the API accepts, and send their messages')
    .action(async (_, command) => (await service()).serve(command.optsWithGlobals(), false));
  addTokens(chancery.command('tokens').description('who may call the API'));
  addWebhooks(chancery.command('webhooks').description("endpoints that are told of each job's outcome"));
}

function addTokens(tokens: Command): void {
  const roles = ['submitter', 'operator', 'auditor', 'admin', 'provider'];
  tokens
    .command('create')
    .description('print a new token; only its hash is kept')
    .addOption(new Option('--role <role>', 'what it may do').choices(roles).makeOptionMandatory())
    .option('--label <text>', 'what it is for')
    .option('--expires-in <duration>', 'such as 90d (default: never)')
    .option('--json', 'print its id too')
    .action(async (_, command) => (await access()).createToken(command.optsWithGlobals()));
  tokens
    .command('list')
    .description("list the tenant's tokens")
    .option('--json', 'print one line of JSON a token')
    .action(async (_, command) => (await access()).listTokens(command.optsWithGlobals()));
  tokens
    .command('revoke')
    .description('end a token at once')
    .argument('<id>')
    .action(async (id, _, command) => (await access()).revokeToken(id, command.optsWithGlobals()));
}

function addWebhooks(webhooks: Command): void {
  webhooks
    .command('add')
    .description('add an endpoint, and print its secret')
    .argument('<url>')
    .option('--json', 'print its id too')
    .action(async (url, _, command) => (await access()).addWebhook(url, command.optsWithGlobals()));
  webhooks
    .command('list')
    .description("list the tenant's endpoints")
    .option('--json', 'print one line of JSON an endpoint')
    .action(async (_, command) => (await access()).listWebhooks(command.optsWithGlobals()));
  webhooks
    .command('remove')
    .description('remove an endpoint')
    .argument('<id>')
    .action(async (id, _, command) => (await access()).removeWebhook(id, command.optsWithGlobals()));
  webhooks
    .command('secret')
    .description("print the secret that signs what goes to a recipient's own URL")
    .action(async (_, command) => (await access()).webhookSecret(command.optsWithGlobals()));
}
