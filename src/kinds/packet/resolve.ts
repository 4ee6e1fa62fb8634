import { invalid, JobError } from '../../core/errors.ts';
import { policyOf } from '../../core/settings/settings.ts';
import type { Context } from '../../engine/context.ts';
import type { Origin } from '../../engine/kind.ts';
import { resolveSignature, type SignatureSpec } from '../../engine/signing/choice.ts';
import { namesUsedFor } from '../../features/delivery/personalise.ts';
import { type ResolvedRecipient, resolveRecipients } from '../../features/delivery/recipients.ts';
import type { TemplateSummary } from '../../features/templates/queries.ts';
import { overdueWarning } from '../../features/templates/store.ts';
import { filesOf, withoutPaths } from './inputs.ts';
import { outputsOf } from './parts.ts';
import type { RenderRequest } from './render.ts';
import { type Packet, placeholdersIn } from './schema.ts';
import { checkExpectation, checkPacketLimits } from './validate.ts';
import { checkWordLetters } from './word-letters.ts';

/** A packet with its names resolved, and without its paths and secrets. */
export interface PacketSpec {
  packet: RenderRequest['packet'];
  template: Pick<TemplateSummary, 'name' | 'version' | 'digest'> | undefined;
  signature: SignatureSpec;
  recipients: ResolvedRecipient[];
}

/** What decides a packet's pages. `formFields` are its fields as they were spelt, if that is not how they are named. */
export function contentOf(packet: Packet) {
  const { expect, outputs, flatten, allow } = packet;
  const fields = placeholdersIn(packet);
  const documents = packet.documents.map(({ password: _, ...document }) => withoutPaths(document));
  const formFields = Object.keys(packet.fields).every((name) => Object.hasOwn(fields, name))
    ? undefined
    : packet.fields;
  return { documents, expect, outputs, fields, flatten, allow, formFields };
}

export async function resolvePacket(context: Context, packet: Packet, { tenant, inputs, baseUrl }: Origin) {
  checkAdmissible(context, tenant, packet, inputs);
  checkWordLetters(
    context,
    packet,
    inputs.some((input) => 'objectId' in input),
  );
  const signature = resolveSignature(context, tenant, packet.signature);
  const template = packet.template === undefined ? undefined : await context.templates.find(tenant, packet.template);
  const mailFields = [...new Set(packet.recipients?.flatMap(namesUsedFor))];
  const spec: PacketSpec = {
    packet: { ...contentOf(packet), ...(mailFields.length > 0 && { mailFields }) },
    template: template && { name: template.name, version: template.version, digest: template.digest },
    signature,
    recipients: resolveRecipients(context, packet, baseUrl),
  };
  const warnings = [template && overdueWarning(template, context.clock.now()), unusedWarning(packet)];
  return { spec, warnings: warnings.filter((text) => text !== undefined) };
}

function unusedWarning(packet: Packet): string | undefined {
  const used = new Set(outputsOf(packet).flatMap(({ merge, split }) => merge ?? split));
  const unused = packet.documents.find(({ id }) => !used.has(id));
  return unused && `Document "${unused.id}" is in no output, so it is checked but not sent.`;
}

/** What can be refused without opening a document. */
function checkAdmissible({ settings }: Context, tenant: string, packet: Packet, found: Origin['inputs']): void {
  let size = 0;
  for (const [index, input] of found.entries()) {
    if ('reason' in input)
      throw new JobError(input.errorClass, `Document "${filesOf(packet)[index]?.id}": ${input.reason}`);
    size += input.size;
  }
  if (policyOf(settings, tenant).require.expect && !packet.expect) {
    throw invalid('The policy requires "expect". List the documents that the packet must hold.');
  }
  checkExpectation(packet);
  checkPacketLimits({ pages: 0, size }, settings);
}
