import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { addressOf } from '../deploy/support.ts';
import { filesIn, scratch } from '../support/folders.ts';
import { inProject } from '../support/manual.ts';
import { textIn } from '../support/packets.ts';
import { needing } from '../support/programs.ts';
import { userIn } from './user.ts';

const ENTRY_POINTS = `
  import { open } from 'chancery';
  import { createClient } from 'chancery/client';
  import { serve } from 'chancery/server';
`;

const output = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: 'utf8', stdio: 'pipe' });

/** A home with the examples, and the sources in `source`. Packing builds, which must not touch the checkout's dist/. */
function home() {
  const at = scratch();
  const names = output(inProject(''), 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const name of names.split('\0').filter((name) => name && existsSync(inProject(name))))
    cpSync(inProject(name), at('source', name));
  cpSync(inProject('examples'), at(), { recursive: true });
  return at;
}

async function expectToWork(at, { run, start }) {
  rmSync(at('source'), { recursive: true });
  expect(await run('id -u')).not.toBe('0\n');

  await run('chancery seal contracts --password-file passwords.txt --evidence evidence');
  await run('chancery keys export > public.pem; chancery verify evidence --key public.pem');
  expect(filesIn(at('evidence'))).toHaveLength(3);

  await run('chancery templates add enrolment/template.json; chancery packet enrolment/zoe.json --out out');
  await run('chancery keys certificate > school.pem; chancery verify out --trust school.pem');
  expect(filesIn(at('out'))).toEqual(['enrolment.pdf', 'form-1-of-2.pdf', 'form-2-of-2.pdf']);

  at.write('note.md', '# For **{name}**');
  const note = {
    schemaVersion: 1,
    key: 'note',
    documents: [{ id: 'note', letter: 'note.md' }],
    fields: { name: 'Zoë' },
  };
  at.write('note.json', JSON.stringify(note));
  await run('chancery packet note.json --out note');
  expect(textIn(at('note/packet.pdf'))).toBe('For Zoë');

  const service = start('exec chancery serve --port 0');
  const url = await addressOf(service);
  const page = await (await fetch(url)).text();
  const parts = [...page.matchAll(/(?:src|href)="([^"#]+)"/g)].map(([, path]) => path);
  expect(parts).toContainEqual(expect.stringContaining('main.js'));
  for (const path of [...parts, '/docs', '/openapi.json', '/readyz'])
    expect((await fetch(new URL(path, url))).status, path).toBe(200);
  expect(await service.signal('SIGTERM')).toMatchObject({ status: 0 });
}

needing('git')('the tarball installs globally, and then seals, makes a packet and serves the dashboard', async () => {
  const at = home();
  symlinkSync(inProject('node_modules'), at('source/node_modules'));
  const [{ filename, files }] = JSON.parse(output(at('source'), 'npm', 'pack', '--json', '--ignore-scripts=false'));
  const paths = files.map(({ path }) => path);
  expect(new Set(paths.map((path) => path.split('/')[0]))).toEqual(
    new Set(['LICENSE', 'README.md', 'SECURITY.md', 'assets', 'deploy', 'dist', 'docs', 'package.json']),
  );
  expect(paths).toEqual(
    expect.arrayContaining(['assets/OFL.txt', 'dist/chunks/LICENSE-zod', 'dist/web/LICENSE-preact']),
  );

  const user = userIn(at);
  await user.run(`npm install --global ./source/${filename}`);
  await expectToWork(at, user);
});

needing('git')('a git URL installs into a project, where the command and each entry point work', async () => {
  const at = home();
  at.write('package.json', '{}');
  const user = userIn(at);
  await user.run('cd source; git init; git add .; git -c user.name=test -c user.email=test@example.com commit -m all');
  await user.run(`npm install "git+file://${at('source')}"`);
  await expectToWork(at, user);

  at.write('app.mjs', ENTRY_POINTS);
  await user.run('node app.mjs');
});

test("Compose's passwords are not packed", () => {
  const at = scratch();
  const { scripts, ...manifest } = JSON.parse(readFileSync(inProject('package.json'), 'utf8'));
  at.write('package.json', JSON.stringify(manifest));
  cpSync(inProject('.gitignore'), at('.gitignore'));
  for (const name of ['deploy/.env', 'deploy/compose.yaml']) at.write(name, '');
  const [{ files }] = JSON.parse(output(at(), 'npm', 'pack', '--json', '--dry-run'));
  expect(files.map(({ path }) => path).filter((path) => path.startsWith('deploy/'))).toEqual(['deploy/compose.yaml']);
});
