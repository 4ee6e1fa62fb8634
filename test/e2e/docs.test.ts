import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { install } from '../deploy/support.ts';
import { filesIn, scratch } from '../support/folders.ts';
import { inProject } from '../support/manual.ts';

const MANUAL = readdirSync(inProject('docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []));
const read = (page) => readFileSync(inProject(page), 'utf8');
const proseOf = (page) => read(page).replace(/```.*?```/gs, '');
const anchorOf = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');
const anchorsIn = (page) => [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) => anchorOf(heading));

function resolves(page, link) {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return existsSync(inProject(target)) && (!anchor || anchorsIn(target).includes(anchor));
}

test.each(['README.md', 'SECURITY.md', ...MANUAL])('every link in %s leads to a file and a heading', (page) => {
  const links = [...proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => link);
  expect(links.filter((link) => !resolves(page, link))).toEqual([]);
});

test('the README lists every page', () => {
  expect(MANUAL.filter((page) => !read('README.md').includes(`](${page}) |`))).toEqual([]);
});

test("the README's first commands run as they are written", () => {
  const at = scratch();
  cpSync(inProject('examples'), at('examples'), { recursive: true });
  const [start] = read('README.md').split('\n## ');
  const script = start.match(/^(chancery|cd) .*/gm).join('\n');
  const run = spawnSync('sh', ['-ec', script], { cwd: at(), env: { PATH: install(at), HOME: at() }, encoding: 'utf8' });
  expect(run).toMatchObject({ status: 0 });
  const made = ['evidence', 'examples/offers/preview'];
  expect(made.map((folder) => filesIn(at(folder)).length)).toEqual([3, 3]);
});
