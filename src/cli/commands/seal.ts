import { type SealOptions, UsageError } from '../../index.ts';
import { type BatchFlags, runBatch } from '../batch.ts';
import { ownFlags } from '../session.ts';

interface Flags extends BatchFlags, Omit<SealOptions, 'embed'> {
  embed?: boolean;
  signer?: string;
  level?: string;
  visible?: boolean;
  certify?: boolean;
}

export function seal(inputs: string[], flags: Flags): Promise<void> {
  const { signer, level, visible: appearance, certify, ...options } = ownFlags(flags);
  if (!options.embed && (signer ?? level ?? appearance ?? certify) !== undefined) {
    throw new UsageError('--signer, --level, --visible and --certify need --embed.');
  }
  const embed = options.embed && { signer, level, appearance, certify };
  return runBatch(flags, { noun: 'document', done: 'sealed' }, async (chancery, terminal) => {
    const results = await chancery.seal(inputs, { ...options, embed, ...terminal });
    if (options.exec !== undefined && !options.rerunExec && results.some(({ replayed }) => replayed)) {
      terminal.onNotice?.('Your program was not run for the documents that were sealed before. --rerun-exec runs it.');
    }
    return results;
  });
}
