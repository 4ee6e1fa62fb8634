import { invalid, JobError } from '../../core/errors.ts';
import type { Packet } from './schema.ts';
import type { Opened } from './sources.ts';

export interface PacketLimits {
  maxPacketPages: number;
  maxPacketSize: number;
  /** A preview's limits are its own, and no setting raises them. */
  isPreview?: boolean;
}

export function checkExpectation({ documents, expect }: Pick<Packet, 'documents' | 'expect'>): void {
  if (!expect) return;
  const [given, expected] = [documents.map(({ id }) => id), expect.documents];
  if (JSON.stringify(given) === JSON.stringify(expected)) return;
  const how =
    given.length === expected.length
      ? 'other documents, or another order'
      : `${given.length} documents, not ${expected.length}`;
  throw invalid(`The packet has ${how}: it holds [${given.join(', ')}], and expects [${expected.join(', ')}].`);
}

/** Holds what a document is against what the packet says of it. */
export function checkDocument(claimed: Packet['documents'][number], { found }: Opened): void {
  const actual = { sha256: found.digest.sha256, mediaType: found.mediaType, pages: found.pages };
  for (const fact of ['sha256', 'mediaType', 'pages'] as const) {
    if (claimed[fact] === undefined || claimed[fact] === actual[fact]) continue;
    throw invalid(
      `Document "${claimed.id}" has the ${fact} ${actual[fact]}, not ${claimed[fact]}. Check that it is the right file.`,
    );
  }
  if (found.pages === 0) throw invalid(`Document "${claimed.id}" has no pages. Leave it out.`);
}

export function checkPacketLimits(
  total: { pages: number; size: number },
  { maxPacketPages, maxPacketSize, isPreview }: PacketLimits,
): void {
  if (isPreview && (total.pages > maxPacketPages || total.size > maxPacketSize)) {
    const most = `${maxPacketPages} pages and ${maxPacketSize} bytes`;
    throw new JobError('limit_exceeded', `A preview may have ${most} at most. Submit the packet instead.`);
  }
  if (total.pages > maxPacketPages) {
    throw invalid(`The packet has more than ${maxPacketPages} pages. Divide it, or raise maxPacketPages.`);
  }
  if (total.size > maxPacketSize) {
    throw invalid(`The packet has more than ${maxPacketSize} bytes. Divide it, or raise maxPacketSize.`);
  }
}
