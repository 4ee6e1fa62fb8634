import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { ImapFlow } from 'imapflow';
import MailComposer from 'nodemailer/lib/mail-composer';
import { expect, onTestFinished } from 'vitest';
import { scratch } from './folders.ts';
import { freePorts } from './mail.ts';

export const DOVECOT = ['/usr/sbin/dovecot', 'openssl'];
export const USER = 'contracts@buyer.example';
/** Dovecot also takes it as an OAuth token. */
export const PASSWORD = 'pässword of the mailbox';

/** A mail with these files attached, by name. */
export const mailWith = (files, from = 'sales@acme.example') =>
  new MailComposer({
    from,
    to: USER,
    text: 'Please find it attached.',
    attachments: Object.entries(files).map(([filename, content]) => ({ filename, content })),
  })
    .compile()
    .build();

function configuration(at, port, password) {
  const { uid, gid, username } = userInfo();
  const group = execFileSync('id', ['-gn'], { encoding: 'utf8' }).trim();
  const unprivileged = `default_internal_user = ${username}\ndefault_login_user = ${username}\ndefault_internal_group = ${group}`;
  return `${uid === 0 ? '' : unprivileged}
base_dir = ${at('run')}
state_dir = ${at('state')}
log_path = ${at('log')}
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <${at('cert.pem')}
ssl_key = <${at('key.pem')}
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:~/Maildir
mail_fsync = never
first_valid_uid = 1
passdb {
  driver = passwd-file
  args = ${at.write('users', `${USER}:{PLAIN}${password}::::::nodelay=y\n`)}
}
userdb {
  driver = static
  args = uid=${uid || 65534} gid=${gid || 65534} home=${at('mail')}
}
service anvil {
  chroot =
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  chroot =
  inet_listener imap {
    port = 0
  }
  inet_listener imaps {
    port = ${port}
  }
}
`;
}

/** Dovecot on loopback, with one user. `login` is the settings that reach it, and `as` lends a client of the test's own. */
export async function dovecot(pass = PASSWORD) {
  const at = scratch();
  const [port] = await freePorts(1);
  const request = 'req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=mail';
  execFileSync('openssl', [...request.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'], {
    cwd: at(),
    stdio: 'ignore',
  });
  mkdirSync(at('mail'));
  chmodSync(at(), 0o755);
  chmodSync(at('mail'), 0o777);
  const config = at.write('dovecot.conf', configuration(at, port, pass));

  async function as(use) {
    const tls = { ca: readFileSync(at('cert.pem')) };
    const auth = { user: USER, pass };
    const client = new ImapFlow({ host: '127.0.0.1', port, secure: true, tls, auth, logger: false });
    await client.on('error', () => {}).connect();
    try {
      return await use(client);
    } finally {
      await client.logout();
    }
  }
  let child;
  async function start() {
    child = spawn(DOVECOT[0], ['-F', '-c', config], { stdio: ['ignore', 'ignore', 'inherit'], detached: true });
    await expect.poll(() => as(() => true)).toBe(true);
  }
  async function stop() {
    if (child.exitCode !== null || child.signalCode !== null) return;
    process.kill(-child.pid, 'SIGKILL');
    await once(child, 'exit');
  }
  onTestFinished(stop);
  await start();
  return {
    url: (folder = 'INBOX') => `imaps://${USER}@127.0.0.1:${port}/${folder}`,
    login: { passwordFile: at.write('password', `${pass}\r\n`), caFile: at('cert.pem'), interval: '50ms' },
    receive: (mail, folder = 'INBOX') => as(async (client) => client.append(folder, await mail)),
    /** Each mail's flags, but for the one that says that no client has selected the folder since it came. */
    flags: (folder = 'INBOX') =>
      as(async (client) => {
        await client.mailboxOpen(folder, { readOnly: true });
        const mails = await client.fetchAll('1:*', { flags: true });
        return mails.map(({ flags }) => [...flags].filter((flag) => flag !== '\\Recent'));
      }),
    as,
    start,
    stop,
  };
}
