import { existsSync, readFileSync, rmSync } from 'node:fs';
import { expect } from 'vitest';
import { commandIn, jsonLines } from '../support/command.ts';
import { DOVECOT, dovecot, mailWith, PASSWORD, USER } from '../support/dovecot.ts';
import { filesHolding, scratch } from '../support/folders.ts';
import { contract } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';

needing(...DOVECOT)(
  'a killed watch loses no file and no mail, and runs no program again for what is sealed',
  async () => {
    const [at, imap] = [scratch(), await dovecot()];
    const login = { ...imap.login, passwordFile: undefined, passwordEnv: 'MAILBOX' };
    const timing = { CHANCERY_WATCH_INTERVAL: '20ms', CHANCERY_WATCH_SETTLE_TIME: '50ms' };
    const chancery = commandIn(at, { env: { ...timing, CHANCERY_IMAP: JSON.stringify(login), MAILBOX: PASSWORD } });
    const exec =
      'if [ -e hold ]; then touch held; while [ -e hold ]; do sleep 0.05; done; exit 1; fi; echo "$MAILBOX$(basename "$CHANCERY_SOURCE")" >> imported';
    const start = (...flags) =>
      chancery('seal', 'inbox', imap.url(), '--watch', '--password-file', 'passwords.txt', '--exec', exec, ...flags);
    at.write('passwords.txt', 'secret');
    at.write('inbox/a.pdf', contract('MARKER a'));
    const first = start();
    await expect.poll(() => first.output.stdout).toBe('inbox/a.pdf: sealed\n');
    at.write('hold', '');
    await imap.receive(mailWith({ 'b.pdf': contract('MARKER b') }));
    await expect.poll(() => existsSync(at('held'))).toBe(true);
    at.write('inbox/c.pdf', contract('MARKER c'));

    first.child.kill('SIGKILL');
    rmSync(at('hold'));
    await first;
    const second = start('--json');
    await expect.poll(() => jsonLines(second.output.stdout)).toHaveLength(3);
    second.child.kill('SIGTERM');

    const { status, lines, stderr } = await second;
    expect(status).toBe(0);
    expect(stderr).toContain('Stopped by SIGTERM after 3 documents, of which 0 failed.');
    expect(lines.filter(({ replayed }) => replayed)).toMatchObject([{ file: 'inbox/a.pdf' }]);
    expect(readFileSync(at('imported'), 'utf8').trim().split('\n').sort()).toEqual(['a.pdf', 'b.pdf', 'c.pdf']);
    expect(filesHolding(at('data'), 'MARKER', USER, 'acme.example')).toEqual([]);
  },
);
