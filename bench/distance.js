import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/**
 * Puts the loopback server that `url` names a round trip of `delay` milliseconds away. `trips` counts the times that
 * a client spoke after its server had.
 */
export async function distant(url, delay) {
  const [address, port] = /127\.0\.0\.1:(\d+)/.exec(url);
  const proxy = { trips: 0, close: () => server.close() };
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: Number(port), host: '127.0.0.1', noDelay: true });
    let wasAnswered = true;
    near.on('data', (chunk) => {
      proxy.trips += Number(wasAnswered);
      wasAnswered = false;
      setTimeout(() => far.write(chunk), delay);
    });
    far.on('data', (chunk) => {
      wasAnswered = true;
      near.write(chunk);
    });
    near.on('error', () => {}).on('close', () => setTimeout(() => far.end(), delay));
    far.on('error', () => {}).on('close', () => near.end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(proxy, { url: url.replace(address, `127.0.0.1:${server.address().port}`) });
}
