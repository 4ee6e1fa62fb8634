import { withWorkspace } from '../../adapters/workspace/workspace.ts';
import type { SignatureChoice } from '../../core/api/submission.ts';
import { JobError } from '../../core/errors.ts';
import type { JobInput } from '../../engine/attempt-io.ts';
import type { Context } from '../../engine/context.ts';
import type { LoadedTemplate } from '../../features/templates/brands.ts';
import { withAllPasswords } from './attempt.ts';
import type { RenderRequest } from './render.ts';
import type { PacketLimits } from './validate.ts';
import { withScratchForWord, withWordLetters } from './word-letters.ts';

const PLAIN: LoadedTemplate = { digest: 'plain', design: { shrink: false }, logo: undefined, fonts: [] };

interface Preview {
  packet: RenderRequest['packet'];
  /** The template's digest. */
  template: string | undefined;
  /** Whether the real files would be encrypted. A preview never is. */
  isProtected: boolean;
  /** Its appearance is checked, and not drawn. */
  signature: SignatureChoice;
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

/**
 * Lends `use` a packet's files, unsigned and watermarked. Nothing of them is recorded, and only a Word letter is ever
 * on disk.
 */
export function withPreview<T>(context: Context, preview: Preview, use: (made: Previewed) => T): Promise<Awaited<T>> {
  const { packet, inputs, signal } = preview;
  const sizes = inputs.map(({ input }) => input.size);
  return withScratchForWord(context, { packet, sizes, signal }, (directory) =>
    makePreview(context, { ...preview, directory }, use),
  );
}

async function makePreview<T>(
  context: Context,
  preview: Preview & { directory: string | null },
  use: (made: Previewed) => T,
): Promise<Awaited<T>> {
  const { templates, pool, memory, clock } = context;
  const { packet, template, inputs, limits, memoryBytes, directory, signal } = preview;
  const base = template === undefined ? PLAIN : await templates.look(template);
  const watermark = { text: 'PREVIEW', opacity: 0.25 };
  const look = { ...base, digest: `${base.digest} preview`, design: { ...base.design, watermark } };

  let result: { value: Awaited<T> } | undefined;
  const release = await memory.acquire(memoryBytes, signal);
  const tempPaths = { directory: null, tempFile: null };
  const { failed } = await withWorkspace(tempPaths, limits.maxPacketSize, async ({ destination }) => {
    const isOnlyMarked = template === undefined && !preview.isProtected;
    const time = clock.now();
    const trial = { ...preview.signature, signerName: context.settings.signerName, time };
    const task = { packet, look, isOnlyMarked, trial, limits, memoryBytes, destination, signing: { time } };
    const setting = { packet, look, time, directory, signal };
    const written = await withAllPasswords(context.pool, inputs, signal, (unlocked) =>
      withWordLetters(context, setting, unlocked, (ready) =>
        pool.run('previewPacket', { ...task, inputs: unshared(ready) }, { signal }),
      ),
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

/** A thread zeroes what it has read, so a file that stands for two inputs is given twice. */
function unshared(inputs: RenderRequest['inputs']): RenderRequest['inputs'] {
  return inputs.map((input, index) =>
    input.bytes && inputs.findIndex(({ bytes }) => bytes === input.bytes) < index
      ? { ...input, bytes: Buffer.from(input.bytes) }
      : input,
  );
}
