import { resolve } from 'node:path';
import { namedSecrets } from '../../adapters/secrets/named.ts';
import { statIfThere } from '../../adapters/system/files.ts';
import { NotVerified } from '../../core/evidence/verifier.ts';
import type { Settings } from '../../core/settings/settings.ts';
import { companion } from '../../features/audit/files.ts';
import { type Document, documentsIn, findSources, type Unpacking } from '../../intake/files/documents.ts';
import { isList } from '../../intake/files/list.ts';
import { listSecrets } from '../../intake/files/reading.ts';
import { isContainer } from '../../intake/files/types.ts';

/** Finds the original of an evidence file by its name, in `input`: a file, a container, a folder or a list. */
export async function originalFinder(input = '', settings: Settings, reading: Unpacking) {
  const named = listSecrets(namedSecrets(settings), settings);
  // A verifier may lack the secrets of whoever sealed, and have the passwords in another way.
  const secretNamed = (name: string) => named(name) ?? { fetch: () => ({ passwords: [] }) };
  async function list(): Promise<Map<string, Document>> {
    const sources = await findSources([input], { unpack: true, allowEmpty: true, secretNamed });
    return new Map((await documentsIn(sources, reading)).documents.map((document) => [document.name, document]));
  }
  let listed = isList(input) ? Promise.resolve(await list()) : undefined;

  return async (name: string): Promise<Document> => {
    const file = companion(input, name);
    const isPacked = isContainer(input) || (!statIfThere(file) && name.split('/').some(isContainer));
    if (!isList(input) && !isPacked) {
      return {
        file,
        path: resolve(file),
        name,
        id: undefined,
        secrets: [],
        subjects: [],
        supersedes: undefined,
        columns: {},
      };
    }
    listed ??= list();
    const document = (await listed).get(name);
    if (!document) throw new NotVerified(`${input} does not ${isList(input) ? 'list' : 'hold'} ${name}.pdf.`);
    return document;
  };
}
