import { basename, dirname, resolve } from 'node:path';
import { canonicalPath, isWithin, readJson } from '../../adapters/system/files.ts';
import { UsageError } from '../../core/errors.ts';
import { Mistakes } from '../../core/json.ts';
import { type Packet, type PacketInput, parsePacket } from '../../kinds/packet/schema.ts';
import { outIsInput } from './documents.ts';

/** A packet's JSON file, or the packet itself, whose files are then relative to the working directory. */
export type PacketSource = string | PacketInput;

export interface LocalPacket {
  /** As the user would write it. */
  file: string;
  /** Absolute, or empty if it has no file. */
  path: string;
  /** Of its folder in `--out`, and of its evidence. */
  name: string;
  packet: Packet;
  /** Of its documents, absolute. */
  paths: string[];
}

export function findPackets(
  sources: readonly PacketSource[],
  { out, named }: { out: string | undefined; named: boolean },
): LocalPacket[] {
  const distinct = new Map(sources.map((source) => [typeof source === 'string' ? resolve(source) : source, source]));
  const packets = [...distinct.values()].map((source, index) => {
    const { json, ...origin } = readSource(source, index);
    return localPacket(origin, parsePacket(json, origin.file));
  });
  if (packets.length === 0) throw new UsageError('No packet was named.');
  checkOutside(
    out,
    packets.flatMap(({ paths }) => paths),
  );
  return named ? withDistinctNames(packets) : packets;
}

export function checkOutside(out: string | undefined, paths: Iterable<string>): void {
  const inside = out && [...new Set(paths)].find((path) => isWithin(out, canonicalPath(path)));
  if (inside) throw outIsInput(inside);
}

export function readSource(source: PacketSource, index = 0) {
  const isFile = typeof source === 'string';
  const file = isFile ? source : `packet-${index + 1}`;
  const name = basename(file).replace(/(?<=.)\.json$/i, '');
  return { file, path: isFile ? resolve(source) : '', name, json: isFile ? readJson(source, 'the packet') : source };
}

export function localPacket(origin: Pick<LocalPacket, 'file' | 'path' | 'name'>, packet: Packet): LocalPacket {
  const paths = packet.documents.map(({ file, letter }, at) => {
    const path = file ?? letter;
    if (path !== undefined) return resolve(folderOf(origin), path);
    const message = 'expected the path of a file, or a "letter"';
    throw new Mistakes(origin.file, [{ path: `documents[${at}].file`, message }]);
  });
  return { ...origin, packet, paths };
}

/** What a packet's paths are relative to. */
export const folderOf = ({ path }: Pick<LocalPacket, 'path'>): string => (path ? dirname(path) : resolve());

/** Packets whose files have one name, such as `a/packet.json` and `b/packet.json`, take their folders' names. */
function withDistinctNames(packets: LocalPacket[]): LocalPacket[] {
  const repeated = (all: LocalPacket[]) => {
    const names = all.map(({ name }) => name.toLowerCase());
    const first = new Map(names.map((name, index) => [name, index] as const).reverse());
    return new Set(names.filter((name, index) => first.get(name) !== index));
  };
  const shared = repeated(packets);
  const renamed = packets.map((packet) =>
    shared.has(packet.name.toLowerCase()) ? { ...packet, name: basename(dirname(packet.path)) } : packet,
  );
  const [clash] = repeated(renamed);
  if (clash === undefined) return renamed;
  const [one, other] = renamed.filter(({ name }) => name.toLowerCase() === clash);
  throw new UsageError(`The output names of ${one?.file} and ${other?.file} would collide. Rename one.`);
}
