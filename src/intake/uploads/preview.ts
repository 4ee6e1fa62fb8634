import { hash } from 'node:crypto';
import { withWorkspace } from '../../adapters/workspace/workspace.ts';
import { Refusal } from '../../core/refusal.ts';
import type { Context } from '../../engine/context.ts';
import { checkEntitlements, secretSourcesOf } from '../../engine/request.ts';
import { filesFor } from '../../features/delivery/recipients.ts';
import type { LoadedTemplate } from '../../features/templates/brands.ts';
import { withAllPasswords } from '../../kinds/packet/attempt.ts';
import { packetKind } from '../../kinds/packet/kind.ts';
import type { Packet } from '../../kinds/packet/schema.ts';
import { checkExpectation } from '../../kinds/packet/validate.ts';

const MOST_PAGES = 100;
const MEMORY = 128 * 2 ** 20;
const PLAIN: LoadedTemplate = { digest: 'plain', design: { shrink: false }, logo: undefined, font: undefined };

interface Preview {
  packet: Packet;
  /** One a document, in order. */
  files: Buffer[];
  passwords: string[];
  /** Which file is wanted. Default: the first. */
  output: string | undefined;
  signal: AbortSignal;
}

/** One of a small packet's files, unsigned and watermarked. It is made in memory, and nothing of it is recorded. */
export async function preview(context: Context, tenant: string, { packet, files, passwords, output, signal }: Preview) {
  const { settings, templates, pool, memory, clock } = context;
  const references = packetKind.references(packet);
  checkEntitlements(context, tenant, references);
  checkExpectation(packet);
  const { documents } = secretSourcesOf(context, references, { shared: passwords });
  const inputs = files.map((bytes, index) => ({
    input: { path: '', sha256: hash('sha256', bytes), size: bytes.length, bytes },
    id: undefined,
    secrets: documents[index] ?? [],
  }));
  const base =
    packet.template === undefined
      ? PLAIN
      : await templates.look((await templates.find(tenant, packet.template)).digest);
  const look = {
    ...base,
    digest: `${base.digest} preview`,
    design: { ...base.design, watermark: { text: 'PREVIEW', opacity: 0.25 } },
  };
  const limits = { maxPacketPages: MOST_PAGES, maxPacketSize: 4 * settings.maxPreviewSize, isPreview: true };
  const memoryBytes = Math.min(MEMORY, settings.memoryBudget);

  let result: { name: string; bytes: Buffer } | undefined;
  const release = await memory.acquire(memoryBytes, signal);
  const { failed } = await withWorkspace(
    { directory: null, tempFile: null },
    limits.maxPacketSize,
    async ({ destination }) => {
      const task = { packet, look, limits, memoryBytes, destination, signing: { time: clock.now() } };
      const bodies = await withAllPasswords(inputs, signal, (unlocked) =>
        pool.run('previewPacket', { ...task, inputs: unlocked }, { signal }),
      );
      const body =
        bodies &&
        filesFor({ outputs: output === undefined ? output : [output.replace(/\.pdf$/i, '')] }, bodies)[0]?.[1];
      if (!body || !destination.memory)
        throw new Refusal('The packet is too large for a preview. Submit it instead.', 'too_large');
      result = { name: body.name, bytes: Buffer.from(Buffer.from(destination.memory, body.offset, body.length)) };
    },
  );
  release();
  if (!result) throw failed?.error;
  return result;
}
