import type { Timeline, Verification } from '../core/api/inspection.ts';
import type { Inspection, SheetOutline } from '../core/api/outline.ts';
import type * as api from '../core/api/resources.ts';
import type { Receipt } from '../core/evidence/receipt.ts';
import type { PacketInput } from '../kinds/packet/schema.ts';
import { auditCalls, retentionCalls } from './audit.ts';
import { type CallOptions, type ClientOptions, type Connection, connect, path } from './connection.ts';
import { deliveryCalls } from './deliveries.ts';
import { type Bytes, formOf } from './forms.ts';
import { healthCalls } from './health.ts';
import type * as given from './types.ts';
import { poll, type WaitOptions } from './waiting.ts';

export type { Alert, AlertSnapshot, Health, Sample } from '../core/api/health.ts';
export type {
  Batch,
  BatchDocument,
  Delivery,
  Endpoint,
  Event,
  Grant,
  Job,
  Link,
  Original,
  Problem,
  Roster,
  RosterEntry,
  Submitted,
  Template,
  Token,
} from '../core/api/resources.ts';
export type { Copy, Hold, Layer, Manifest, Policy, Report, Sweep } from '../core/api/retention.ts';
export { ChanceryError } from './connection.ts';
export type * from './types.ts';
export type { Bytes, CallOptions, ClientOptions, Inspection, PacketInput, WaitOptions };

export type Client = ReturnType<typeof createClient>;

type Files = Record<string, Bytes>;

/** A client of `chancery serve`, for Node and browsers. */
export function createClient(options: ClientOptions) {
  const connection = connect(options);
  const { json, pages } = connection;
  const jobs = jobCalls(connection);
  return {
    ...submitting(connection),
    ...administering(connection),
    jobs,
    batches: batchCalls(connection),
    deliveries: deliveryCalls(connection),
    audit: auditCalls(connection),
    retention: retentionCalls(connection),
    health: healthCalls(connection),
    /** Gives the job once it is `delivered` or `rejected`. A rejection is not thrown. */
    waitFor: (id: string, options?: WaitOptions) =>
      poll(
        () => jobs.get(id, options),
        ({ state }) => state === 'delivered' || state === 'rejected',
        options,
      ),
    events: (paging?: given.Paging, options?: CallOptions) => pages<api.Event>('events', 'events', paging, options),
    /** `evidence` is the text of an envelope or a receipt. */
    verify: (evidence: string, options?: CallOptions) =>
      json<Verification>('POST', 'verifications', { ...options, body: { evidence } }),
    me: (options?: CallOptions) => json<Pick<api.Token, 'id' | 'tenant' | 'role'>>('GET', 'me', options),
    limits: (options?: CallOptions) => json<api.Limits>('GET', 'limits', options),
    keys: (options?: CallOptions) => json<{ evidence: string; certificates: string }>('GET', 'keys', options),
    callback: (body: given.Callback, options?: CallOptions) =>
      json<{ duplicate: boolean } & Pick<api.Delivery, 'finalStatus'>>('POST', 'callbacks', { ...options, body }),
  };
}

function submitting({ json, blob }: Connection) {
  const submit = <Result>(route: string, body: FormData, options: given.SubmitOptions = {}) =>
    json<Result>('POST', route, { ...options, body, query: { resubmit: options.resubmit } });
  return {
    /** `files` is by document id. */
    packet: (packet: PacketInput, files: Files, options?: given.SubmitOptions) =>
      submit<api.Submitted>('packets', formOf('packet', packet, Object.entries(files), options?.passwords), options),
    seal: (seal: given.SealInput, file: Bytes, options?: given.SubmitOptions) =>
      submit<api.Submitted>('seals', formOf('seal', seal, [['file', file]], options?.passwords), options),
    /** `files` is by file name. */
    batch(batch: given.BatchInput, files: Files, options?: given.SubmitOptions) {
      const parts = Object.entries(files).map(([name, bytes]): [string, Bytes, string] => ['file', bytes, name]);
      return submit<api.NewBatch>('batches', formOf('batch', batch, parts, options?.passwords), options);
    },
    /** `packet` has `{Column}` in its strings. `files` is by document id, or by path where the rows choose one. */
    roster(packet: object, rows: Bytes, files: Files, options: given.RosterOptions = {}) {
      const { sheet, locale, dryRun, passwords } = options;
      const body = formOf('packet', packet, [['rows', rows], ...Object.entries(files)], passwords);
      return json<api.Roster>('POST', 'rosters', { ...options, body, query: { sheet, locale, dryRun } });
    },
    /** The sheets and columns of a roster. `expected` names help to find its header. */
    columns(rows: Bytes, { expected, signal, ...query }: given.ColumnOptions = {}) {
      const body = formOf('roster', { expected }, [['rows', rows]]);
      return json<SheetOutline>('POST', 'rosters/columns', { body, query, signal });
    },
    previewRow(packet: object, rows: Bytes, files: Files, { passwords, signal, ...query }: given.RowPreviewOptions) {
      const body = formOf('packet', packet, [['rows', rows], ...Object.entries(files)], passwords);
      return blob('POST', 'rosters/previews', { body, query, signal });
    },
    /** `name` is the file's, whose ending says whether it is a letter. */
    inspect: (name: string, file: Bytes, { passwords, signal }: Omit<given.PreviewOptions, 'output'> = {}) =>
      json<Inspection>('POST', 'inspections', {
        body: formOf('inspection', { name }, [['file', file]], passwords),
        signal,
      }),
    preview(packet: PacketInput, files: Files, { passwords, output, signal }: given.PreviewOptions = {}) {
      const body = formOf('packet', packet, Object.entries(files), passwords);
      return blob('POST', 'previews', { body, query: { output }, signal });
    },
  };
}

function jobCalls({ call, json, blob, list, pages }: Connection) {
  return {
    list: (filter?: given.JobFilter, options?: CallOptions) => pages<api.Job>('jobs', 'jobs', filter, options),
    get: (id: string, options?: CallOptions) => json<api.Job>('GET', path`jobs/${id}`, options),
    evidence: (id: string, options?: CallOptions) => json<given.Envelope>('GET', path`jobs/${id}/evidence`, options),
    events: (id: string, options?: CallOptions) => list<api.Event>('GET', path`jobs/${id}/events`, 'events', options),
    receipt: (id: string, options?: CallOptions) => json<Receipt>('GET', path`jobs/${id}/receipt`, options),
    certificate: (id: string, options?: CallOptions) => blob('GET', path`jobs/${id}/certificate`, options),
    timeline: (id: string, options?: CallOptions) => json<Timeline>('GET', path`jobs/${id}/timeline`, options),
    download: (id: string, name: string, options?: CallOptions) =>
      blob('GET', path`jobs/${id}/artifacts/${name}`, options),
    originals: (id: string, options?: CallOptions) =>
      list<api.Original>('GET', path`jobs/${id}/originals`, 'originals', options),
    /** `document` is the id of one of a packet's documents. */
    original: (id: string, document = 'original.pdf', options?: CallOptions) =>
      blob('GET', path`jobs/${id}/originals/${document}`, options),
    /** A seal's PDF, derived from its original if it kept none. */
    result: (
      id: string,
      body?: { password?: string | undefined; secret?: string | undefined },
      options?: CallOptions,
    ) => blob('POST', path`jobs/${id}/result`, { ...options, body }),
    /** Gives the response itself, so that a large zip can be streamed. */
    bundle: (of: string | { subject: string }, options?: CallOptions) =>
      typeof of === 'string'
        ? call('GET', path`jobs/${of}/bundle`, options)
        : call('POST', 'subjects/bundle', { ...options, body: of }),
    cancel: (id: string, options?: CallOptions) => json<api.Job>('POST', path`jobs/${id}/cancel`, options),
    reject: (id: string, reason?: string, options?: CallOptions) =>
      json<api.Job>('POST', path`jobs/${id}/reject`, { ...options, body: { reason } }),
    withdraw: (id: string, reason: string, options?: CallOptions) =>
      json<api.Job>('POST', path`jobs/${id}/withdraw`, { ...options, body: { reason } }),
    redrive: (id: string, options?: CallOptions) => json<api.Job>('POST', path`jobs/${id}/redrive`, options),
    resubmit: (id: string, body?: given.Resubmission, options?: CallOptions) =>
      json<api.Submitted>('POST', path`jobs/${id}/resubmit`, { ...options, body }),
    deliver: (id: string, recipients: given.RecipientInput[], options?: given.RepeatOptions) =>
      list<api.Delivery>('POST', path`jobs/${id}/deliveries`, 'deliveries', { ...options, body: { recipients } }),
    createLinks: (id: string, body?: given.NewLinks, options?: CallOptions) =>
      list<api.Link>('POST', path`jobs/${id}/links`, 'links', { ...options, body }),
    /** Without `link`, revokes them all. */
    revokeLinks: (id: string, link?: string, options?: CallOptions) =>
      json<{ revoked: number }>('DELETE', path`jobs/${id}/links`, { ...options, query: { link } }),
    grant: (id: string, body: given.NewGrant, options?: CallOptions) =>
      json<api.Grant>('POST', path`jobs/${id}/grants`, { ...options, body }),
    grants: (id: string, options?: CallOptions) => list<api.Grant>('GET', path`jobs/${id}/grants`, 'grants', options),
  };
}

function batchCalls({ call, json, pages }: Connection) {
  const get = (id: string, options?: CallOptions) => json<api.Batch>('GET', path`batches/${id}`, options);
  return {
    get,
    list: (paging?: given.Paging, options?: CallOptions) => pages<api.Batch>('batches', 'batches', paging, options),
    /** Gives the response itself, so that a large zip can be streamed. */
    archive: (id: string, options?: CallOptions) => call('GET', path`batches/${id}/archive`, options),
    documents: (id: string, paging?: given.Paging & { order?: 'upload' | 'failures' }, options?: CallOptions) =>
      pages<api.BatchDocument>(path`batches/${id}/documents`, 'documents', paging, options),
    waitFor: (id: string, options?: WaitOptions) =>
      poll(
        () => get(id, options),
        ({ open }) => open === 0,
        options,
      ),
  };
}

type TemplateFiles = { logo?: Bytes | undefined; font?: Bytes | undefined; fonts?: Bytes[] | undefined };

function templateForm(template: given.TemplateInput, { fonts = [], ...files }: TemplateFiles = {}): FormData {
  return formOf('template', template, [
    ...Object.entries(files),
    ...fonts.map((font): [string, Bytes] => ['fonts', font]),
  ]);
}

function administering({ json, blob, remove, list }: Connection) {
  return {
    templates: {
      add: (template: given.TemplateInput, files?: TemplateFiles, options?: CallOptions) =>
        json<api.Template>('POST', 'templates', { ...options, body: templateForm(template, files) }),
      /** Draws a template without adding it. */
      draft: (template: given.TemplateInput, files?: TemplateFiles, options?: CallOptions) =>
        blob('POST', 'templates/previews', { ...options, body: templateForm(template, files) }),
      list: (options?: CallOptions) => list<api.Template>('GET', 'templates', 'templates', options),
      placeholders: (reference: string, options?: CallOptions) =>
        list<string>('GET', path`templates/${reference}/placeholders`, 'placeholders', options),
      preview: (reference: string, options?: CallOptions) => blob('GET', path`templates/${reference}/preview`, options),
    },
    tokens: {
      create: (body: given.NewToken, options?: CallOptions) =>
        json<api.Token & { token: string }>('POST', 'tokens', { ...options, body }),
      list: (options?: CallOptions) => list<api.Token>('GET', 'tokens', 'tokens', options),
      revoke: (id: string, options?: CallOptions) => json<api.Token>('DELETE', path`tokens/${id}`, options),
    },
    webhooks: {
      add: (url: string, { events, ...options }: CallOptions & Partial<Pick<api.Endpoint, 'events'>> = {}) =>
        json<api.Endpoint & { secret: string }>('POST', 'webhooks', { ...options, body: { url, events } }),
      list: (options?: CallOptions) => list<api.Endpoint>('GET', 'webhooks', 'webhooks', options),
      /** What signs the messages to a recipient whose URL is no endpoint. */
      secret: async (options?: CallOptions) => (await json<{ secret: string }>('GET', 'webhooks', options)).secret,
      remove: (id: string, options?: CallOptions) => remove(path`webhooks/${id}`, options),
    },
  };
}
