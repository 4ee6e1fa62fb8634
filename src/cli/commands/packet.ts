import type { PacketOptions } from '../../index.ts';
import { type BatchFlags, runBatch } from '../batch.ts';
import { ownFlags } from '../session.ts';

export function packet(files: string[], flags: BatchFlags & PacketOptions): Promise<void> {
  return runBatch(flags, { noun: 'packet', done: 'signed' }, (chancery, terminal) =>
    chancery.packet(files, { ...ownFlags(flags), ...terminal }),
  );
}
