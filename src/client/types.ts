import type * as requests from '../core/api/requests.ts';
import type { recipientSchema } from '../core/api/submission.ts';
import type { batchSchema, sealSchema } from '../kinds/seal/schema.ts';
import type { CallOptions } from './connection.ts';

// Only types come from the rest of the package, so that no schema or Node module reaches a browser.

type Input<Schema extends { _zod: { input: unknown } }> = Schema['_zod']['input'];

export type SealInput = Input<typeof sealSchema>;
export type BatchInput = Input<typeof batchSchema>;
export type RecipientInput = Input<typeof recipientSchema>;
export type Resubmission = Input<typeof requests.resubmission>;
export type NewLinks = Input<typeof requests.newLinks>;
export type NewGrant = Input<typeof requests.newGrant>;
export type NewToken = Input<typeof requests.newToken>;
export type Callback = Input<typeof requests.callback>;

/** `limit` is the size of a page, not of the whole list. */
export type Paging = { after?: string | undefined; limit?: number | undefined };
export type JobFilter = Paging &
  Omit<Input<typeof requests.jobFilter>, keyof Paging | 'key' | 'open' | 'reached'> & {
    key?: string | (string | number)[] | undefined;
    open?: boolean | undefined;
    reached?: boolean | undefined;
  };

export type DeliveryFilter = Paging & Input<typeof requests.deliveryFilter>;
export type DeliverySelection = string | Input<typeof requests.deliverySelection>;

/** docs/templates.md gives the other fields. */
export type TemplateInput = { name: string; version: string | number; [field: string]: unknown };

export interface Envelope {
  payloadType: string;
  payload: string;
  signatures: { keyid: string; sig: string }[];
}

export interface RepeatOptions extends CallOptions {
  idempotencyKey?: string | undefined;
}

export interface SubmitOptions extends RepeatOptions {
  /** Tried on every document. */
  passwords?: string[] | undefined;
  /** Takes the key of a job that was rejected without a signature. */
  resubmit?: boolean | undefined;
}

export interface PreviewOptions extends CallOptions {
  passwords?: string[] | undefined;
  /** Default: the first. */
  output?: string | undefined;
}

interface SheetOptions {
  sheet?: string | undefined;
  locale?: string | undefined;
}

export type RosterOptions = Omit<SubmitOptions, 'resubmit'> & SheetOptions & { dryRun?: boolean | undefined };

export type ColumnOptions = CallOptions & SheetOptions & { expected?: string[] | undefined };

export type RowPreviewOptions = PreviewOptions & SheetOptions & { row: number };
