import { resolve } from 'node:path';
import { statIfThere } from '../../adapters/system/files.ts';
import type { Statement } from '../../core/evidence/statement.ts';
import { pdfsIn } from '../../features/audit/files.ts';

/** A PDF that some evidence should speak of. */
export interface Candidate {
  path: string;
  isCovered(sha256: string): boolean;
}

interface Read {
  evidence: string;
  statement: Statement | null;
}

const digestsOf = (files: { digest: { sha256: string } }[]) => files.map(({ digest }) => digest.sha256);
const stemOf = (path: string) => resolve(path).replace(/\.(pdf|evidence\.json)$/i, '');

/**
 * The PDFs in the folders among `paths`, and then in those of results and originals. One evidence file does not claim
 * to cover a folder, so there are none unless `paths` has one.
 */
export function pdfsToCover(
  paths: string[],
  { file, input }: { file?: string; input?: string },
  read: Read[],
): Candidate[] {
  if (!paths.some((path) => statIfThere(path)?.isDirectory())) return [];
  const statements = read.flatMap(({ statement }) => statement ?? []);
  const packets = statements.filter(({ predicateType }) => predicateType === 'urn:chancery:packet:v1');
  const inputsOf = (list: Statement[]) => new Set(list.flatMap(({ predicate }) => digestsOf(predicate.inputs)));
  const results = new Set(statements.flatMap(({ subject }) => digestsOf(subject)));
  const [originals, documents] = [inputsOf(statements), inputsOf(packets)];
  const namesakes = new Map(
    read.map(({ evidence, statement }) => [stemOf(evidence), statement?.predicate.inputs ?? []]),
  );

  const candidates = new Map<string, Candidate>();
  function add(pdfs: string[], isOriginal: (sha256: string, path: string) => boolean): void {
    for (const path of pdfs) {
      candidates.set(resolve(path), { path, isCovered: (sha256) => results.has(sha256) || isOriginal(sha256, path) });
    }
  }
  // Evidence may be kept beside its originals. A later rule replaces an earlier one.
  add(
    paths.flatMap(pdfsIn),
    (sha256, path) => documents.has(sha256) || digestsOf(namesakes.get(stemOf(path)) ?? []).includes(sha256),
  );
  // The folder of a packet's JSON also holds PDFs that are no documents, such as letterheads.
  if (packets.length === 0) add(pdfsIn(input), (sha256) => originals.has(sha256));
  add(pdfsIn(file), () => false);
  return [...candidates.values()];
}
