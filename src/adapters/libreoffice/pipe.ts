import { hash } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';

// A second `soffice` with the profile of a running one hands over its arguments through a Unix socket, and waits until
// they have been carried out. We do the same, which spares a process for each letter. See LibreOffice's
// desktop/source/app/officeipcthread.cxx.
const READY = 'InternalIPC::SendArguments\0';
const DONE = 'InternalIPC::ProcessingDone\0';

/** Spelt as LibreOffice spells it, since the socket is named after it. */
export function urlOf(path: string): string {
  return `file://${path.replace(/[^\w!$&'()*+,.:=@~/-]/gu, encodeURIComponent)}`;
}

export const profileIn = (home: string): string => join(home, 'profile');

function socketOf(home: string): string {
  const digest = hash('md5', Buffer.from(urlOf(profileIn(home)), 'utf16le'), 'buffer');
  const name = [...digest].map((byte) => byte.toString(16)).join('');
  return `/tmp/OSL_PIPE_${process.getuid?.()}_SingleOfficeIPC_${name}`;
}

/** A LibreOffice that is killed leaves its socket, which holds nothing. */
export function removeSocket(home: string): Promise<void> {
  return rm(socketOf(home), { force: true }).catch(() => {});
}

/** Whether the LibreOffice that lives in `home` was there, and got through `args`. */
export function send(home: string, args: string[], signal: AbortSignal): Promise<boolean> {
  const fields = [urlOf(home), ...args].map((field) => field.replace(/[\\,]/g, '\\$&'));
  return new Promise((resolve) => {
    let heard = '';
    const socket = connect(socketOf(home)).setEncoding('latin1');
    const hangUp = () => socket.destroy();
    signal.addEventListener('abort', hangUp);
    if (signal.aborted) hangUp();
    socket.on('data', (text) => {
      heard += text;
      if (heard === READY) socket.write(`InternalIPC::Arguments1${fields.join(',')}\0`);
      if (heard === READY + DONE) hangUp();
    });
    socket.on('error', hangUp).on('close', () => {
      signal.removeEventListener('abort', hangUp);
      resolve(heard === READY + DONE);
    });
  });
}
