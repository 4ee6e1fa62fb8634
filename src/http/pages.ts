import type { FastifyReply, FastifyRequest } from 'fastify';
import { firstShipped } from '../features/delivery/language.ts';
import { DEFAULT_COLOUR, type Look } from '../features/delivery/layout.ts';
import { LINK_PATH } from '../features/delivery/links.ts';
import { noticePage } from '../features/delivery/page.ts';
import { answerProblem, prepareFailure } from './problems.ts';

// Answers for a person who has followed a link.

/** The URL is a secret. These are set here too, since a malformed URL is answered before any hook runs. */
const HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'cache-control': 'no-store',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'x-robots-tag': 'noindex, nofollow',
  'content-security-policy':
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
};

export const sendPage = (reply: FastifyReply, status: number, html: string): FastifyReply =>
  reply.removeHeader('content-disposition').code(status).headers(HEADERS).send(html);

/** What an Accept or Accept-Language header accepts, the best first. */
function preferences(header = ''): string[] {
  return header
    .toLowerCase()
    .split(',')
    .map((item) => ({ value: item.split(';')[0]?.trim() ?? '', weight: Number(/;\s*q=([\d.]+)/.exec(item)?.[1] ?? 1) }))
    .filter(({ weight }) => weight > 0)
    .sort((a, b) => b.weight - a.weight)
    .map(({ value }) => value);
}

export const wantsHtml = ({ headers }: FastifyRequest): boolean =>
  preferences(headers.accept).find((type) => type === 'text/html' || type === 'application/pdf') === 'text/html';

/** Where no template is known, the browser chooses the language. */
export const plainLook = (acceptLanguage: string | undefined): Look => ({
  colour: DEFAULT_COLOUR,
  language: firstShipped(preferences(acceptLanguage)),
  logo: undefined,
});

/** Under the path of links, a failure is a page, unless JSON was asked for. */
export function answerFailure(error: unknown, request: FastifyRequest, reply: FastifyReply, look?: Look): FastifyReply {
  const { url, headers, method } = request;
  const wantsJson = !wantsHtml(request) && /json/.test(headers.accept ?? '');
  if (wantsJson || !`${url}/`.startsWith(LINK_PATH)) return answerProblem(error, request, reply);
  const { status } = prepareFailure(error, request, reply);
  const isBadUrl = status === 404 || (status === 400 && method !== 'POST');
  const isOurs = status >= 500 || status === 409 || status === 410 || status === 422;
  const notice = isBadUrl ? 'unknown' : status === 429 ? 'busy' : isOurs ? 'unavailable' : 'unreadable';
  return sendPage(reply, status, noticePage(look ?? plainLook(headers['accept-language']), notice));
}

/** For a request that Node could not read, such as one with too many cookies. */
export function pageForUnreadable({ rawPacket }: Error & { rawPacket?: unknown }) {
  const path = Buffer.isBuffer(rawPacket) ? rawPacket.toString('latin1', 0, 20).split(' ')[1] : undefined;
  return path?.startsWith(LINK_PATH) ? { headers: HEADERS, body: noticePage(plainLook(''), 'unreadable') } : undefined;
}
