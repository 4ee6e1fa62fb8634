import { type Command, Option } from 'commander';
import { UsageError } from '../../core/errors.ts';
import type { SealOptions, WatchOptions } from '../../index.ts';
import { runWithProgress } from '../batch.ts';
import { type GlobalFlags, ownFlags, withPasswords } from '../session.ts';
import { runWatch } from '../watch.ts';

interface Flags extends GlobalFlags, Omit<SealOptions, 'embed'> {
  watch?: boolean;
  embed?: boolean;
  signer?: string;
  level?: string;
  visible?: boolean;
  certify?: boolean;
  subject?: string[];
}

export function addSeal(chancery: Command): void {
  withPasswords(chancery.command('seal'))
    .description('decrypt each PDF, and attest the result with a signature')
    .argument(
      '<input...>',
      'PDFs, folders, .csv or .xlsx lists (file, password, id and more), or imaps://user@host/FOLDER',
    )
    .option('--watch', 'keep going, and seal each file or mail as it arrives')
    .option('--unpack', 'also seal the PDFs in zips and .eml files')
    .option('--sheet <name>', "a workbook's sheet, by its name or number")
    .option('--allow-empty', 'succeed if there is no PDF')
    .option('--report <file>', 'write a line for each document and each skipped file, as .csv or .xlsx')
    .option('--evidence <dir>', 'write NAME.evidence.json for NAME.pdf')
    .option('--out <dir>', 'also export the decrypted NAME.pdf')
    .option(
      '--exec <command>',
      'run for each document before it is signed; the plaintext is $CHANCERY_FILE, or standard input with --workspace memory',
    )
    .option('--rerun-exec', 'run --exec for documents that are sealed already, too')
    .addOption(
      new Option('--workspace <kind>', 'where plaintext is held (default: memory; disk with --exec)').choices([
        'memory',
        'disk',
      ]),
    )
    .addOption(new Option('--decryptor <name>', 'what decrypts (default: builtin)').choices(['builtin', 'qpdf']))
    .option('--embed', 'also put a PAdES signature in the result')
    .option('--signer <name>', 'with --embed: one of the configured signers')
    .option('--level <level>', 'with --embed: B-B, B-T, B-LT or B-LTA')
    .option('--visible', 'with --embed: show the signature on the last page')
    .option('--certify', 'with --embed: allow only form filling and signing afterwards')
    .option('--keep-original', 'keep each input in the vault, for as long as the policy keeps inputs')
    .option('--retention <policy>', 'how long new jobs are kept (default: default)')
    .option(
      '--subject <subject>',
      'the person or contract that they are about; can be repeated',
      (one, all: string[] = []) => [...all, one],
    )
    .option('--supersedes <key>', 'for one document: the key of the job that it corrects')
    .option('--withdraw', 'with --supersedes: also withdraw that job')
    .option('--json', 'print one line of JSON a document')
    .action((inputs, _, command) => seal(inputs, command.optsWithGlobals()));
}

function seal(inputs: string[], flags: Flags): Promise<void> {
  const { signer, level, visible: appearance, certify, subject: subjects, watch, ...options } = ownFlags(flags);
  if (!options.embed && (signer ?? level ?? appearance ?? certify) !== undefined) {
    throw new UsageError('--signer, --level, --visible and --certify need --embed.');
  }
  const embed = options.embed && { signer, level, appearance, certify };
  if (watch)
    return runWatch(flags, (chancery, terminal) =>
      chancery.watch(inputs, { ...options, subjects, embed, ...terminal } as WatchOptions),
    );
  return runWithProgress(flags, { noun: 'document', done: 'sealed' }, async (chancery, terminal, onSkip) => {
    const results = await chancery.seal(inputs, { ...options, subjects, embed, onSkip, ...terminal });
    if (options.exec !== undefined && !options.rerunExec && results.some(({ replayed }) => replayed)) {
      terminal.onNotice?.('Your program was not run for the documents that were sealed before. --rerun-exec runs it.');
    }
    return results;
  });
}
