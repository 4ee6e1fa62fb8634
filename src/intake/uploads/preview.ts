import { JobError } from '../../core/errors.ts';
import { Refusal } from '../../core/refusal.ts';
import type { Context } from '../../engine/context.ts';
import { checkEntitlements, secretSourcesOf } from '../../engine/request.ts';
import { filesFor } from '../../features/delivery/recipients.ts';
import { packetKind } from '../../kinds/packet/kind.ts';
import { type Previewed, withPreview } from '../../kinds/packet/preview.ts';
import type { Packet } from '../../kinds/packet/schema.ts';
import { checkExpectation } from '../../kinds/packet/validate.ts';
import { inputOf } from './parts.ts';

const MOST_PAGES = 100;
const MEMORY = 128 * 2 ** 20;

interface Preview {
  packet: Packet;
  /** In the order of `filesOf`. */
  files: Buffer[];
  passwords: string[];
  /** Which file is wanted. Default: the first. */
  output: string | undefined;
  signal: AbortSignal;
}

/** One of a small packet's files, unsigned and watermarked. It is made in memory, and nothing of it is recorded. */
export async function preview(context: Context, tenant: string, { packet, files, passwords, output, signal }: Preview) {
  const { settings, templates } = context;
  const references = packetKind.references(packet);
  checkEntitlements(context, tenant, references);
  checkExpectation(packet);
  const { documents } = secretSourcesOf(context, tenant, references, { shared: passwords });
  const inputs = files.map((bytes, index) => ({
    input: inputOf(bytes),
    id: undefined,
    secrets: documents[index] ?? [],
  }));
  const template = packet.template === undefined ? undefined : (await templates.find(tenant, packet.template)).digest;
  const limits = { maxPacketPages: MOST_PAGES, maxPacketSize: 4 * settings.maxPreviewSize, isPreview: true };
  const memoryBytes = Math.min(MEMORY, settings.memoryBudget);
  const outputs = output === undefined ? output : [output.replace(/\.pdf$/i, '')];
  const signing = { signature: packet.signature, isProtected: packet.protect !== undefined };
  return withPreview(context, { packet, template, ...signing, inputs, limits, memoryBytes, signal }, (made) => {
    const [[, { name, bytes }]] = filesFor({ outputs }, made.files) as [[number, Previewed['files'][number]]];
    return { name, bytes: Buffer.from(bytes) };
  }).catch((error) => {
    if (!(error instanceof JobError) || error.errorClass !== 'memory_raised') throw error;
    throw new Refusal(error.message, 'too_large', undefined, { cause: error });
  });
}
