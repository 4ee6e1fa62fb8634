import type { SecretSource } from '../adapters/secrets/sources.ts';
import type { Input } from '../adapters/threads/input.ts';
import type { Failure } from '../core/errors.ts';
import type { JobInput } from '../engine/attempt-io.ts';
import type { Packet } from '../kinds/packet/schema.ts';
import type { GoodRows } from './roster/plan.ts';

export interface Examined {
  /** With its letters' images. */
  request: Packet;
  /** What each of its files is, or why it cannot be read. */
  inputs: (Input | Failure)[];
}

/** A packet that a run is to make, or a dry run to check. */
export interface Planned {
  /** Its JSON file, as the user would write it. */
  file: string;
  /** The same, absolute. Empty if it has none. */
  path: string;
  /** Of its evidence and its previews. */
  name: string;
  /** Where in `--out` its PDFs go. */
  folder: string;
  /** The passwords to try on one of its files. */
  secretsFor(index: number): SecretSource[];
  protection: SecretSource | undefined;
  examine(): Promise<Examined>;
  /** If it comes from a roster. */
  entry?: GoodRows;
}

export const jobInputsOf = ({ secretsFor }: Planned, { request, inputs }: Examined): JobInput[] =>
  inputs.map((input, index) => ({
    input: input as Input,
    id: request.documents[index]?.id,
    secrets: secretsFor(index),
  }));
