import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { onTestFinished } from 'vitest';

/** A webhook receiver on loopback. `answer(count, request)` gives `[status, headers, body]`, by default 204. */
export async function hookServer(answer = (..._) => undefined) {
  const calls = [];
  const server = createServer(async (request, response) => {
    const call = { path: request.url, headers: request.headers, body: await text(request) };
    const [status, headers, body] = (await answer(calls.push(call), request)) ?? [204];
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  const receiver = { port, url: `http://127.0.0.1:${port}/hook`, calls, connections: 0 };
  server.on('connection', () => receiver.connections++);
  return receiver;
}

/** A call's payload. Throws unless `secret` signed it. */
export const verified = ({ body, headers }, secret) => new Webhook(secret).verify(body, headers);
