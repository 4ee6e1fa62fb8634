import { basename } from 'node:path';
import { classify, type Failure, isOutage, JobError } from '../../core/errors.ts';
import { HEAD_BYTES, isContainer, isLitter, typeOf, whySkipped } from '../files/types.ts';
import type { Chunks } from './bytes.ts';
import { CONTAINER_LIMITS, type Passwords, pastLimit, tooManyMembers } from './container.ts';
import { numberer, safePath } from './names.ts';
import type { Member, Packed, Unpacker } from './unpacker.ts';

interface Place {
  /** Within the outermost container. Empty for that one itself. */
  path: string;
  /** Of the mails around it, from the outermost. */
  senders: string[];
  /** The digests of the containers around it, from the outermost. */
  containers: string[];
}

/** A PDF to seal, a file that is passed over and why, or what cannot be opened. */
export type Found = Place & ({ member: Member } | { skipped: string } | { failure: Failure });

interface Listing {
  unpacker: Unpacker;
  passwordsFor(senders: string[]): Passwords;
  maxFileSize: number;
}

/** What a container holds, at any depth. Past a limit, none of it is taken. */
export async function listMembers(
  root: Packed,
  { sha256, size }: { sha256: string; size: number },
  listing: Listing,
): Promise<Found[]> {
  const { unpacker, passwordsFor, maxFileSize } = listing;
  const { depth, members, inflatedBytes, ratio, allowance } = CONTAINER_LIMITS;
  const left = { members, bytes: Math.min(inflatedBytes, ratio * size + allowance) };
  const outermost: Place = { path: '', senders: [], containers: [] };

  async function within(packed: Packed, digest: string, place: Place): Promise<Found[]> {
    const { entries, sender } = await unpacker.withContainer(
      packed,
      passwordsFor(place.senders),
      async (container) => ({
        sender: container.sender,
        entries: container.entries.map(({ name, size, zipped, oddity }) => ({
          name: safePath(name),
          size,
          zipped,
          oddity,
        })),
      }),
    );
    const around = { senders: place.senders.concat(sender ?? []), containers: [...place.containers, digest] };
    left.members -= entries.length;
    left.bytes -= entries.reduce((sum, entry) => sum + entry.size, 0);
    if (left.members < 0) throw tooManyMembers();
    if (left.bytes < 0)
      throw pastLimit(`would inflate to over ${ratio} times its size, or over ${inflatedBytes / 2 ** 30} GiB`);

    const numbered = numberer();
    const found: Found[] = [];
    for (const [index, entry] of entries.entries()) {
      if (entry.name.split('/').some(isLitter)) continue;
      const name = numbered(entry.name);
      const here = { ...around, path: place.path ? `${place.path}/${name}` : name };
      if (entry.oddity) found.push({ ...here, skipped: entry.oddity });
      else
        found.push(
          ...(await examine({ name, parent: packed, index, size: entry.size, zipped: entry.zipped }, here).catch(
            (error) => failed(error, here),
          )),
        );
    }
    return found.length > 0 ? found : [{ ...place, ...around, skipped: `The ${typeOf(packed.name)} holds no file.` }];
  }

  async function examine(member: Member, place: Place): Promise<Found[]> {
    const { size } = member;
    const passwords = passwordsFor(place.senders);
    if (!typeOf(member.name)) {
      const head = await unpacker.read(member, passwords, headOf).catch(() => undefined);
      return [{ ...place, skipped: whySkipped(basename(member.name), head) }];
    }
    if (size > maxFileSize) throw pastLimit(`has ${size} bytes, and maxFileSize is ${maxFileSize}`);
    if (!isContainer(member.name)) return [{ ...place, member }];
    if (place.containers.length === depth) throw pastLimit(`lies within ${depth} containers, which is the most`);
    return within(member, (await unpacker.fingerprint(member, passwords)).sha256, place);
  }

  function failed(error: unknown, place: Place): Found[] {
    const isPastLimit = (left.members < 0 || left.bytes < 0) && place !== outermost;
    if (!(error instanceof JobError) || isOutage(error) || isPastLimit) throw error;
    return [{ ...place, failure: classify(error) }];
  }
  return within(root, sha256, outermost).catch((error) => failed(error, outermost));
}

async function headOf(chunks: Chunks): Promise<Buffer | undefined> {
  for await (const chunk of chunks) return Buffer.from(chunk.subarray(0, HEAD_BYTES));
  return undefined;
}
