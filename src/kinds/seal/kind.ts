import { streamingMemory } from '../../adapters/decryptors/builtin.ts';
import { chooseDecryptors } from '../../adapters/decryptors/choose.ts';
import { LEVELS } from '../../core/pdf/pades/level.ts';
import { Refusal } from '../../core/refusal.ts';
import { decryptSpec, unreadableKey } from '../../engine/details.ts';
import type { JobKind } from '../../engine/kind.ts';
import { resolveSignature } from '../../engine/signing/choice.ts';
import { filesFor, resolveRecipients } from '../../features/delivery/recipients.ts';
import { planSeal, type SealSpec } from './attempt.ts';
import type { Seal } from './schema.ts';

const choiceOf = ({ embed }: Seal) => (embed === true ? {} : embed || undefined);

/** Decrypts one PDF, and signs evidence of what it held. With `embed`, it signs the PDF too. */
export const sealKind: JobKind<Seal> = {
  name: 'seal',
  afterDecryption: 'validated',
  usesDisk: true,
  hasPrivateStatement: false,
  storesInvalidAsRejected: false,

  identify(seal, { path, inputs: [input] }) {
    const { key, reference, recipients } = seal;
    const signature = choiceOf(seal);
    return {
      key: input && 'sha256' in input ? (key ?? [input.sha256]) : unreadableKey(path),
      content: signature && { signature, recipients },
      details: { path, reference, ...(key?.length === 1 ? { id: key[0] } : { key }) },
    };
  },

  /**
   * Naming what a job had by default asks for the same as leaving it out, while its spec is there to say what that was.
   * And the command of format 1 digested the signer and the level that it had chosen, whether or not they were asked
   * for. Its specs have no list of recipients.
   */
  equivalents({ keyring, signers, settings }, seal, holder) {
    const choice = choiceOf(seal);
    if (!choice) return [];
    const spec = decryptSpec<SealSpec>(keyring, holder);
    const defaults = { signer: signers.defaultName, level: settings.signatureLevel };
    function spellings(field: 'signer' | 'level', all: readonly string[]) {
      const [asked, had] = [choice?.[field], spec?.signature[field]];
      if (asked !== undefined) return asked === had ? [asked, undefined] : [asked];
      return [undefined, ...(spec ? [spec.recipients ? defaults[field] : had] : all)];
    }
    return spellings('signer', signers.names).flatMap((signer) =>
      spellings('level', LEVELS).map((level) => ({
        signature: { ...choice, signer, level },
        recipients: seal.recipients,
      })),
    );
  },

  explainConflict: ({ id }, hasSameInputs) =>
    hasSameInputs
      ? `Job ${id} has this document with other signing options. Use the same ones, or give the document a new id.`
      : `Its id belongs to job ${id}, which has other content. Give this document a new id. If it is an amendment, name the old id in "supersedes".`,

  references: (seal) => ({ documentIds: [], passwords: [seal.password], signer: choiceOf(seal)?.signer }),
  withSecrets: (seal, { passwords: [password] }) => ({ ...seal, password }),

  async resolve(context, seal, { tenant, inputs, baseUrl }) {
    const { recipients = [] } = seal;
    const choice = choiceOf(seal);
    if (recipients.length > 0 && !choice)
      throw new Refusal('A seal keeps no document to deliver unless it has "embed". Add it.', 'invalid');
    for (const recipient of recipients) filesFor(recipient, [{ name: 'result.pdf' }]);
    const spec: SealSpec | undefined = choice && {
      signature: resolveSignature(context, tenant, choice),
      recipients: resolveRecipients(context, seal, baseUrl),
    };
    return { spec, failure: inputs.find((input) => 'reason' in input) };
  },

  memoryFor: ([size = 0]) => streamingMemory(size),

  async plan(context, ...rest) {
    const { outputFormat, workerWorkspace } = context.settings;
    const decryptors = await chooseDecryptors(context.pool, 'builtin', outputFormat);
    return planSeal({ decryptors, onDisk: workerWorkspace === 'disk' })(context, ...rest);
  },
};
