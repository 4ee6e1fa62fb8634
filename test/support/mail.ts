import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';
import { expect, onTestFinished } from 'vitest';
import { PATH } from './programs.ts';

const smtpAt = (port) => ({ host: '127.0.0.1', port, from: 'Registry <registry@school.example>' });
export const refusal = (responseCode, words = 'No') => Object.assign(new Error(words), { responseCode });
export const silence = () => new Promise(() => {});

/**
 * An SMTP server on loopback. `onRecipient(address, hangUp)` and `onMail(mail, count, hangUp)` may give a refusal, or wait.
 * A string from `onMail` is the text of its 250.
 * `mails` has each one that was sent in full, however it was answered. While `isDown`, it drops every connection.
 */
export async function mailServer({ onRecipient = (..._) => {}, onMail = (..._) => {}, port = 0, ...options } = {}) {
  const sockets = new Map();
  const hangUpOn = (port) => () => sockets.get(port).destroy();
  const server = new SMTPServer({
    authOptional: true,
    allowInsecureAuth: true,
    disableReverseLookup: true,
    disabledCommands: options.key ? [] : ['STARTTLS'],
    onRcptTo: async ({ address }, { remotePort }, done) => done(await onRecipient(address, hangUpOn(remotePort))),
    async onData(stream, { envelope, secure, user, remotePort }, done) {
      const raw = await buffer(stream).catch(() => {});
      if (!raw) return;
      const recipients = envelope.rcptTo.map(({ address }) => address);
      const mail = { ...(await simpleParser(raw, { keepCidLinks: true })), recipients, secure, user };
      const answer = await onMail(mail, post.mails.push(mail), hangUpOn(remotePort));
      if (typeof answer === 'string') done(null, answer);
      else done(answer);
    },
    ...options,
  }).on('error', () => {});
  server.server.on('connection', (socket) => (post.isDown ? socket.destroy() : sockets.set(socket.remotePort, socket)));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets.values()) socket.destroy();
    server.server.close();
  });
  const post = { smtp: smtpAt(server.server.address().port), mails: [], isDown: false };
  return post;
}

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** Mailpit, on loopback. `mails()` gives what it holds, or holds for one address, parsed and newest first. */
export async function mailpit(at) {
  const [smtp, web] = await freePorts(2);
  const places = ['--smtp', `127.0.0.1:${smtp}`, '--listen', `127.0.0.1:${web}`, '--database', at('mailpit.db')];
  const child = spawn('mailpit', [...places, '--disable-version-check', '--smtp-disable-rdns'], { env: { PATH } });
  onTestFinished(() => void child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output += chunk;
    });
  }
  await expect.poll(() => output).toContain('accessible via');
  const get = (path) => fetch(`http://127.0.0.1:${web}/api/v1/${path}`);
  const find = async (to) => (await get(to ? `search?query=to:${to}` : 'messages')).json();
  const read = async ({ ID }) => simpleParser(await (await get(`message/${ID}/raw`)).text(), { keepCidLinks: true });
  return {
    smtp: smtpAt(smtp),
    mails: async (to = undefined) => Promise.all((await find(to)).messages.map(read)),
    count: async (to = undefined) => (await find(to)).messages_count,
  };
}
