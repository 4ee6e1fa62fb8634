import { execFileSync } from 'node:child_process';
import { copyFileSync, cpSync, existsSync, readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { expect } from 'vitest';
import { commandIn } from '../support/command.ts';
import { filesHolding, filesIn, scratch } from '../support/folders.ts';
import { example, inProject } from '../support/manual.ts';
import { needing } from '../support/programs.ts';
import { OPENPYXL } from '../support/workbook.ts';

const GUIDE = 'docs/suppliers.md';
const TYPING = `import openpyxl, sys
book = openpyxl.load_workbook('suppliers.xlsx')
for cell, value in zip(sys.argv[1::2], sys.argv[2::2]): book.active[cell] = value
book.save('suppliers.xlsx')`;

needing(OPENPYXL)(
  "the guide takes suppliers' zips and mails to an auditor's bundle, and leaves no readable copy",
  async () => {
    const at = scratch();
    cpSync(inProject('examples/suppliers'), at(), { recursive: true });
    const chancery = commandIn(at, { env: { CHANCERY_WATCH_SETTLE_TIME: '200ms', TMPDIR: at() } });
    const linesOf = (heading) => example(GUIDE, heading).trim().split('\n');
    const start = (line) => chancery(...line.replaceAll("'", '').split(' ').slice(1));
    const night = () => start(linesOf('The nightly run')[0]);
    const type = (...cells) => execFileSync('/usr/bin/python3', ['-c', TYPING, ...cells], { cwd: at() });
    const failures = () =>
      parse(readFileSync(at('report.csv')), { columns: true, bom: true })
        .filter(({ result }) => !/^(sealed|skipped)/.test(result))
        .map((line) => [line.Supplier, line.result, line['failed before']]);

    await start(linesOf('Say how long to keep originals')[0]);
    const first = await night();
    expect(first.status).toBe(1);
    expect(readFileSync(inProject(GUIDE), 'utf8')).toContain(first.stdout.replace(/in [\d.]+ s/, 'in 0.8 s'));
    await night();
    expect(failures()).toEqual([['Cedar', 'wrong_password', 'yes']]);

    type('D4', 'cedar-2027');
    copyFileSync(at('later/contract.pdf'), at('acme/contract.pdf'));
    expect((await night()).stdout).toContain('1 sealed, 3 sealed before, 1 failed.');
    expect(failures()).toEqual([['Acme', 'key_conflict', 'no']]);
    type('E2', 'C-1042-A', 'F2', 'C-1042');
    expect(await night()).toMatchObject({ status: 0 });
    expect(filesIn(at('evidence/acme'))).toEqual([
      expect.stringMatching(/^contract\.earlier-/),
      'contract.evidence.json',
    ]);

    // The first watch is killed while its program has a plaintext.
    const [watch] = linesOf('Files that arrive all day');
    const program = readFileSync(at('import'));
    at.write('import', '#!/bin/sh\ntouch started; sleep 100\n');
    const killed = start(watch);
    await expect.poll(() => existsSync(at('started'))).toBe(true);
    killed.child.kill('SIGKILL');
    await killed;
    expect(filesHolding(at('data'), 'A fictional contract')).not.toEqual([]);
    at.write('import', program);
    const resumed = start(watch);
    await expect.poll(() => resumed.output.stdout.match(/: sealed$/gm)?.length).toBe(2);
    resumed.child.kill('SIGINT');
    expect(await resumed).toMatchObject({ status: 0 });
    expect(readFileSync(at('imported.log'), 'utf8').trim().split('\n')).toHaveLength(2);

    const [bundle, keys, verify] = linesOf('The auditor asks');
    expect((await start(bundle)).stdout).toContain('audit.zip: 2 jobs');
    at.write('public.pem', (await start(keys.split(' > ')[0])).stdout);
    expect(await start(verify)).toMatchObject({ status: 0, stdout: expect.stringContaining('audit.zip: verified') });

    const states = (await chancery('jobs', 'list', '--json')).lines.map(({ state }) => state).sort();
    expect(states).toEqual([...Array(8).fill('delivered'), 'rejected']);
    expect(filesHolding(at(), 'A fictional contract')).toEqual([]);
  },
);
