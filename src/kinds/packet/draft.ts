import type { Fingerprint } from '../../adapters/threads/input.ts';
import { classify, type Failure, invalid, JobError } from '../../core/errors.ts';
import { policyOf } from '../../core/settings/settings.ts';
import type { Context } from '../../engine/context.ts';
import { type Drafted, draftJob, type Upload } from '../../engine/draft.ts';
import { jobsWithKeys } from '../../engine/queries/jobs.ts';
import { orderSignature, type SignatureOrder } from '../../engine/signing/choice.ts';
import { type Addressee, addressees } from '../../features/delivery/recipients.ts';
import { choosePolicy } from '../../features/retention/policies.ts';
import type { TemplateSummary } from '../../features/templates/queries.ts';
import { overdueWarning } from '../../features/templates/store.ts';
import { outputsOf } from './parts.ts';
import type { RenderRequest } from './render.ts';
import { type Packet, placeholdersIn } from './schema.ts';
import { checkCeilings, checkExpectation } from './validate.ts';

/** A packet with its names resolved, and without its paths and secrets. */
export interface PacketOrder {
  packet: RenderRequest['packet'];
  template: Pick<TemplateSummary, 'name' | 'version' | 'digest'> | undefined;
  signature: SignatureOrder;
  recipients: Addressee[];
}

interface Origin {
  tenant: string;
  path: string;
  /** One a document: what it is, or why it cannot be read. */
  found: (Fingerprint | Failure)[];
  upload?: Upload;
  /** Where the service that took it can be reached. */
  baseUrl?: string | undefined;
}

export async function draftPacket(context: Context, packet: Packet, origin: Origin): Promise<Drafted> {
  const { tenant, path, found, upload, baseUrl } = origin;
  const { key, reference, expect, outputs, flatten, allow } = packet;
  const fields = placeholdersIn(packet);
  const names = Object.keys(packet.fields);
  const formFields = names.every((name) => Object.hasOwn(fields, name)) ? undefined : packet.fields;
  const documents = packet.documents.map(({ file: _, password: __, ...document }) => document);
  const inputs = found.filter((input) => 'sha256' in input);
  const manifest = documents.map(({ id }, index) => {
    const input = found[index];
    return input && 'sha256' in input
      ? { id, sha256: input.sha256, size: input.size }
      : { id, sha256: null, size: null };
  });
  const recipe = { documents, expect, outputs, fields, flatten, allow };
  const submission = {
    tenant,
    kind: 'packet' as const,
    key,
    inputs: inputs.length === found.length ? inputs : [],
    details: { path, key, reference, manifest },
    // As it was written, so that a change of the defaults does not turn a replay into a conflict.
    content: {
      ...recipe,
      // Where two names differ only in their spelling, `fields` holds one of the values.
      ...(names.length > Object.keys(fields).length && { formFields }),
      template: packet.template,
      signature: packet.signature,
      protect: packet.protect,
      supersedes: packet.supersedes,
      recipients: packet.recipients,
    },
    deadline: packet.deadline,
    upload,
    policy: await choosePolicy(context, tenant),
  };
  try {
    if (packet.retention !== undefined) submission.policy = await choosePolicy(context, tenant, packet.retention);
    checkAdmissible(context, tenant, packet, found);
    const signature = orderSignature(context, tenant, packet.signature);
    const template = packet.template === undefined ? undefined : await context.templates.find(tenant, packet.template);
    const order: PacketOrder = {
      packet: { ...recipe, formFields },
      template: template && { name: template.name, version: template.version, digest: template.digest },
      signature,
      recipients: addressees(context, packet.recipients ?? [], baseUrl),
    };
    const supersedes = packet.supersedes && (await supersededJob(context, tenant, packet.supersedes));
    return {
      draft: draftJob(context, { ...submission, order, supersedes }),
      warnings: [template && overdueWarning(template, context.clock.now()), unusedWarning(packet)].filter(
        (text) => text !== undefined,
      ),
    };
  } catch (error) {
    if (!(error instanceof JobError) || error.errorClass === 'unavailable') throw error;
    return { draft: draftJob(context, submission), failure: classify(error) };
  }
}

function unusedWarning(packet: Packet): string | undefined {
  const used = new Set(outputsOf(packet).flatMap(({ merge, split }) => merge ?? split));
  const unused = packet.documents.find(({ id }) => !used.has(id));
  return unused && `Document "${unused.id}" is in no output, so it is checked but not sent.`;
}

/** What can be refused without opening a document. */
function checkAdmissible({ settings }: Context, tenant: string, packet: Packet, found: Origin['found']): void {
  let size = 0;
  for (const [index, input] of found.entries()) {
    if ('reason' in input)
      throw new JobError(input.errorClass, `Document "${packet.documents[index]?.id}": ${input.reason}`);
    size += input.size;
  }
  if (policyOf(settings, tenant).require.expect && !packet.expect) {
    throw invalid('The policy requires "expect". List the documents that the packet must hold.');
  }
  checkExpectation(packet);
  checkCeilings({ pages: 0, size }, settings);
}

async function supersededJob({ store, keyring }: Context, tenant: string, key: string[]): Promise<string> {
  const job = (await store.read((db) => jobsWithKeys(db, [keyring.digest(tenant, key)]))).at(-1);
  if (!job) throw invalid('No job has the key that "supersedes" names. Correct it.');
  return job.id;
}
