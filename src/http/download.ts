import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import parseRange from 'range-parser';
import type { Download } from '../features/delivery/documents.ts';
import type { Transfer } from '../features/delivery/progress.ts';
import { dispositionOf } from './disposition.ts';
import { httpError } from './problems.ts';

/** How long a connection is watched for a reset, once the system has taken an answer's last byte. */
const RESET_WAIT = 1000;

/** Sends a document, or one range of it (RFC 9110 §14). Several ranges get the whole. */
export async function sendPdf(
  { headers, method, socket }: FastifyRequest,
  reply: FastifyReply,
  { name, size, sha256, open, mediaType = 'application/pdf' }: Download,
  onTransfer?: (transfer: Promise<Transfer>) => void,
): Promise<FastifyReply> {
  const etag = `"${sha256}"`;
  const ranges =
    headers.range && (headers['if-range'] ?? etag) === etag
      ? parseRange(size, headers.range, { combine: true })
      : undefined;
  if (ranges === -1) {
    reply.header('content-range', `bytes */${size}`);
    throw httpError(416, 'The range is outside the file.');
  }
  const range = typeof ranges === 'object' && ranges.type === 'bytes' && ranges.length === 1 ? ranges[0] : undefined;
  const { start, end } = range ?? { start: 0, end: size - 1 };
  const chunks = method === 'HEAD' ? Readable.from([], { objectMode: false }) : await open(start, end + 1);
  if (method !== 'HEAD' && !socket.destroyed) onTransfer?.(watch(reply.raw, socket, start, end + 1));
  if (range) reply.code(206).header('content-range', `bytes ${start}-${end}/${size}`);
  return reply
    .type(mediaType)
    .headers({
      etag,
      'accept-ranges': 'bytes',
      'content-length': end + 1 - start,
      'content-disposition': dispositionOf(name, 'attachment'),
    })
    .send(chunks);
}

/** Written is not read: a small file fits in the system's buffers. But a reader who leaves bytes unread resets the connection. */
async function watch(response: ServerResponse, socket: Socket, start: number, wanted: number): Promise<Transfer> {
  let end = start;
  response.once('pipe', (source) =>
    source.on('data', ({ length }: Buffer) => {
      end += length;
    }),
  );
  await firstClosed([response, socket]);
  const isWritten = end === wanted && (response.writableEnded || socket.readableEnded);
  if (isWritten && !socket.destroyed) await firstClosed([socket], RESET_WAIT);
  return { start, end, isWhole: isWritten && !socket.errored };
}

function firstClosed(streams: (ServerResponse | Socket)[], limit?: number): Promise<void> {
  return new Promise((resolve) => {
    const timer = limit === undefined ? undefined : setTimeout(done, limit);
    function done() {
      clearTimeout(timer);
      for (const stream of streams) stream.off('close', done);
      resolve();
    }
    // One connection may carry many ranges within the limit.
    for (const stream of streams) stream.setMaxListeners(0).once('close', done);
  });
}
