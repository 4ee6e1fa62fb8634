// node test/compatibility/surface.js CHECKOUT: lists what a built checkout offers its users, one thing a line.
import { subscribe } from 'node:diagnostics_channel';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

const root = resolve(process.argv[2]);
const { exports: entries } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const load = (path) => import(pathToFileURL(join(root, path)));

function* commandsOf(command, parents = []) {
  for (const name of [command.name(), ...command.aliases()]) {
    const path = [...parents, name].join(' ');
    yield `command ${path}`;
    for (const { short, long, required, argChoices = [] } of command.options) {
      for (const flag of [short, long].filter(Boolean)) yield `flag ${path} ${flag}${required ? ' VALUE' : ''}`;
      for (const choice of argChoices) yield `flag ${path} ${long} ${choice}`;
    }
    for (const child of command.commands) yield* commandsOf(child, [path]);
  }
}

/** The names that a declaration file exports. */
function* declaredIn(file) {
  const text = readFileSync(file, 'utf8');
  for (const [, list] of text.matchAll(/^export (?:type )?\{([^}]*)\}/gm)) yield* list.match(/\w+(?=\s*(,|$))/g) ?? [];
  for (const [, name] of text.matchAll(/^export (?:declare )?(?:type|interface|class|function|const) (\w+)/gm))
    yield name;
  for (const [, path] of text.matchAll(/^export (?:type )?\* from ['"](.*)\.[jt]s['"]/gm))
    yield* declaredIn(join(dirname(file), `${path}.d.ts`));
}

async function* exportsOf(entry, { types, default: code }) {
  const values = Object.keys(await load(code));
  for (const name of values) yield `value ${entry} ${name}`;
  for (const name of declaredIn(join(root, types))) yield `declaration ${entry} ${name}`;
}

function* methodsOf(object, path) {
  for (const [name, member] of Object.entries(object)) {
    if (typeof member === 'function') yield `method ${path}.${name}`;
    else if (member?.constructor === Object) yield* methodsOf(member, `${path}.${name}`);
  }
}

const lines = [...commandsOf((await load('dist/cli/program.js')).program())];
for (const entry of Object.entries(entries)) for await (const line of exportsOf(...entry)) lines.push(line);

// The OpenAPI description leaves some routes out, so this asks the router. A parameter's name is not in the URL.
subscribe('fastify.initialization', ({ fastify }) =>
  fastify.addHook('onRoute', ({ method, url }) => {
    for (const verb of [method].flat()) lines.push(`route ${verb} ${url.replace(/:\w+/g, ':')}`);
  }),
);

const [{ open }, { serve }, { createClient }] = await Promise.all(
  ['.', './server', './client'].map((entry) => load(entries[entry].default)),
);
const folder = mkdtempSync(join(tmpdir(), 'chancery-surface-'));
try {
  const options = { data: join(folder, 'data'), settings: { port: 0, diskFreePercent: 0 } };
  const chancery = await open(options);
  await chancery.close();
  const service = await serve({ ...options, log: { write() {} } });
  await service.close();
  const client = createClient({ url: service.url, token: 'unused' });
  lines.push(
    ...methodsOf(chancery, 'open()'),
    ...methodsOf(service, 'serve()'),
    ...methodsOf(client, 'createClient()'),
  );
} finally {
  rmSync(folder, { recursive: true });
}
console.log([...new Set(lines)].sort().join('\n'));
