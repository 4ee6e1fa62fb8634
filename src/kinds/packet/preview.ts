import { withWorkspace } from '../../adapters/workspace/workspace.ts';
import { JobError } from '../../core/errors.ts';
import type { JobInput } from '../../engine/attempt-io.ts';
import type { Context } from '../../engine/context.ts';
import type { LoadedTemplate } from '../../features/templates/brands.ts';
import { withAllPasswords } from './attempt.ts';
import type { RenderRequest } from './render.ts';
import type { PacketLimits } from './validate.ts';

const PLAIN: LoadedTemplate = { digest: 'plain', design: { shrink: false }, logo: undefined, font: undefined };

interface Preview {
  packet: RenderRequest['packet'];
  /** The template's digest. */
  template: string | undefined;
  inputs: JobInput[];
  limits: PacketLimits;
  memoryBytes: number;
  signal: AbortSignal;
}

export interface Previewed {
  /** Their bytes are zeroed when `use` ends. */
  files: { name: string; pages: number; bytes: Buffer }[];
  warnings: string[];
}

/** Lends `use` a packet's files, unsigned and watermarked. They are made in memory, and nothing of them is recorded. */
export async function withPreview<T>(
  context: Context,
  preview: Preview,
  use: (made: Previewed) => T,
): Promise<Awaited<T>> {
  const { templates, pool, memory, clock } = context;
  const { packet, template, inputs, limits, memoryBytes, signal } = preview;
  const base = template === undefined ? PLAIN : await templates.look(template);
  const watermark = { text: 'PREVIEW', opacity: 0.25 };
  const look = { ...base, digest: `${base.digest} preview`, design: { ...base.design, watermark } };

  let result: { value: Awaited<T> } | undefined;
  const release = await memory.acquire(memoryBytes, signal);
  const tempPaths = { directory: null, tempFile: null };
  const { failed } = await withWorkspace(tempPaths, limits.maxPacketSize, async ({ destination }) => {
    const task = { packet, look, limits, memoryBytes, destination, signing: { time: clock.now() } };
    const written = await withAllPasswords(inputs, signal, (unlocked) =>
      pool.run('previewPacket', { ...task, inputs: unlocked }, { signal }),
    );
    const shared = destination.memory;
    if (!written || !shared)
      throw new JobError('memory_raised', 'The packet is too large for a preview. Submit it instead.');
    const files = written.bodies.map(({ name, pages, offset, length }) => ({
      name,
      pages,
      bytes: Buffer.from(shared, offset, length),
    }));
    result = { value: await use({ files, warnings: written.warnings }) };
  });
  release();
  if (!result) throw failed?.error;
  return result.value;
}
