import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { MAIN } from '../support/command.ts';
import { scratch } from '../support/folders.ts';
import { contract } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';

/** Runs `seal` on a pseudo-terminal, and types `keys` at its prompt. */
async function typing(keys) {
  const at = scratch();
  at.write('a.pdf', contract('x', 'TYPED-WORD'));
  const command = `stty cols 100; exec "${process.execPath}" "${MAIN}" seal a.pdf --data data`;
  const child = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], { cwd: at() });
  onTestFinished(() => void child.kill('SIGKILL'));
  let screen = '';
  child.stdout.on('data', (chunk) => {
    screen += chunk;
  });
  await expect.poll(() => screen).toContain('Password for a.pdf');
  child.stdin.write(keys);
  const [status] = await once(child, 'close');
  return { status, screen };
}

needing('script')('a terminal shows progress, and asks for a password without showing it', async () => {
  const { status, screen } = await typing('TYPED-WORD\r');
  expect(status).toBe(0);
  expect(screen).toMatch(/0\/1 .* documents\/s .* left.*1 sealed/s);
  expect(screen).not.toContain('TYPED');
});

needing('script')('Enter skips the document, and Ctrl-C stops the run', async () => {
  expect(await typing('\r')).toMatchObject({ status: 1, screen: expect.stringContaining('wrong_password') });
  expect(await typing('\x03')).toMatchObject({ status: 130 });
});
