import { once } from 'node:events';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { hookServer } from '../support/hooks.ts';

/** A mailbox and a webhook on loopback. `messages` has the id of each that arrived whole. */
export async function recipientsOnLoopback() {
  const messages = [];
  const hook = await hookServer((_count, { headers }) => void messages.push({ id: headers['webhook-id'] }));
  const mail = createServer({ noDelay: true }, (socket) => takeMail(socket, messages));
  await once(mail.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void mail.close());
  return {
    messages,
    recipients: [
      { channel: 'email', address: 'zoe@home.example', attach: true },
      { channel: 'webhook', address: hook.url },
    ],
    settings: {
      smtp: { host: '127.0.0.1', port: mail.address().port, from: 'registry@school.example' },
      webhooks: { allowPrivate: ['127.0.0.1'] },
      publicUrl: 'https://chancery.example',
    },
  };
}

/** smtp-server holds its greeting back for 100 ms, which is more than a whole case takes. */
function takeMail(socket, messages) {
  let text;
  socket.write('220 ready\r\n');
  createInterface({ input: socket, crlfDelay: Infinity })
    .on('error', () => {})
    .on('line', (line) => {
      if (text === undefined) {
        if (line === 'DATA') text = '';
        socket.write(line === 'DATA' ? '354 go on\r\n' : '250 ok\r\n');
      } else if (line === '.') {
        messages.push({ id: /^Message-ID:\s*<(.+)@/im.exec(text)[1] });
        text = undefined;
        socket.write('250 ok\r\n');
      } else text += `${line}\n`;
    });
}
