import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { invalid, orUndefined } from '../../core/errors.ts';

const ON_MACOS = '/Applications/LibreOffice.app/Contents/MacOS/soffice';
const INSTALL =
  'On Debian or Ubuntu, run "apt-get install libreoffice-writer-nogui". On macOS, run "brew install libreoffice fontconfig".';

export interface Programs {
  soffice: string;
  /** It tells which characters LibreOffice has a font for. */
  fontList: string;
}

/** `named` is the setting `libreOfficeProgram`. */
export function findPrograms(named: string | undefined): Programs {
  const soffice = named === undefined ? (find('soffice') ?? find('libreoffice') ?? find(ON_MACOS)) : find(named);
  if (!soffice) {
    const why = named === undefined ? 'which is not installed' : 'and libreOfficeProgram names no program';
    throw invalid(`A Word letter needs LibreOffice, ${why}. ${INSTALL} A letter in Markdown needs neither.`);
  }
  const fontList = find('fc-list');
  if (!fontList)
    throw invalid('A Word letter needs fc-list, which is not installed. Install the package "fontconfig".');
  return { soffice, fontList };
}

function find(name: string): string | undefined {
  const folders = name.includes('/') ? ['.'] : (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders
    .map((folder) => resolve(folder, name))
    .find((path) =>
      orUndefined(() => {
        accessSync(path, constants.X_OK);
        return statSync(path).isFile();
      }),
    );
}
