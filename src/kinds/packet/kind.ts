import type { JobKind } from '../../engine/kind.ts';
import { planPacket } from './attempt.ts';
import { filesOf, withoutPaths } from './inputs.ts';
import { firstReservation } from './memory.ts';
import { contentOf, resolvePacket } from './resolve.ts';
import type { Packet } from './schema.ts';

/** Merges, splits, fills and brands documents, and signs each PDF that results. */
export const packetKind: JobKind<Packet> = {
  name: 'packet',
  afterDecryption: 'rendered',
  usesDisk: false,
  hasPrivateStatement: true,
  storesInvalidAsRejected: true,

  identify(packet, { path, inputs }) {
    const { key, reference, template, signature, protect, supersedes, withdraw, recipients } = packet;
    const { formFields, ...recipe } = contentOf(packet);
    const manifest = filesOf(packet).map(({ id }, index) => {
      const input = inputs[index];
      return input && 'sha256' in input
        ? { id, sha256: input.sha256, size: input.size }
        : { id, sha256: null, size: null };
    });
    // Where two names differ only in their spelling, `fields` holds one of the values.
    const hasLikeNames = Object.keys(packet.fields).length > Object.keys(recipe.fields).length;
    return {
      key,
      content: {
        ...recipe,
        ...(hasLikeNames && { formFields }),
        template,
        signature,
        protect,
        supersedes,
        withdraw,
        recipients,
      },
      details: { path, key, reference, manifest },
    };
  },

  explainConflict: ({ id }) =>
    `Its key belongs to job ${id}, which has other content. Give a corrected packet a new key, and name this one in "supersedes".`,

  references: ({ documents, protect, signature }) => ({
    documentIds: documents.map(({ id }) => id),
    passwords: documents.map(({ password }) => password),
    protect,
    signer: signature.signer,
  }),
  withSecrets: (packet, { passwords, protect }) => ({
    ...packet,
    documents: packet.documents.map((document, index) => ({ ...withoutPaths(document), password: passwords[index] })),
    protect,
  }),

  resolve: resolvePacket,
  needsVersion2: ({ documents, fields, allow, template }) =>
    documents.some((document) => document.letter ?? document.fields) ||
    Object.values(fields).some((value) => typeof value === 'object') ||
    allow.includes('calculation') ||
    // It may have several fonts.
    template !== undefined,
  memoryFor: firstReservation,
  plan: planPacket,
};
