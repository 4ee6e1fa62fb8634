import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { needing, skipping } from './programs.ts';

const FOLDER = process.env.CORPUS ?? fileURLToPath(new URL('../../../shared/corpus', import.meta.url));
const MANIFEST = `${FOLDER}/manifest.json`;

/** Other producers' files, which are kept beside the project: the manifest's entries, each with its `path`. */
export const CORPUS = (existsSync(MANIFEST) ? JSON.parse(readFileSync(MANIFEST, 'utf8')) : []).map((entry) => ({
  ...entry,
  path: `${FOLDER}/${entry.file}`,
}));

/** Like `needing`, for tests that also need the corpus. Nothing installs it, so they are skipped under CI=true too. */
export const needingCorpus = (...programs) =>
  CORPUS.length > 0 ? needing(...programs) : skipping(`needs the corpus that ${MANIFEST} lists`);
