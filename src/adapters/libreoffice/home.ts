import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import escapeXml from 'escape-html';
import { usualFontFolders } from '../fonts/folders.ts';
import { profileIn, urlOf } from './pipe.ts';

/** A link, through which LibreOffice reaches whatever holds a letter. It leads to the directory of the job in hand. */
export const deskIn = (home: string): string => join(home, 'desk');
/** Where that link leads between letters. */
export const idleIn = (home: string): string => join(home, 'idle');

/** A letter reaches LibreOffice without macros or links. These are a second defence, and keep letters out of the profile. */
const settingsFor = (home: string) => ({
  'Office.Common/Security/Scripting': {
    DisableMacrosExecution: true,
    MacroSecurityLevel: 3,
    DisableActiveContent: true,
    BlockUntrustedRefererLinks: true,
  },
  'Office.Writer/Content/Update': { Link: 2 },
  'Office.Common/History': { PickListSize: 0, RecentDocsThumbnail: false },
  'Office.Common/Misc': { UseLocking: false, CrashReport: false, UseOpenCL: false },
  'Office.Common/Save/Document': { CreateBackup: false },
  'Office.Common/Path/Current': { Backup: urlOf(deskIn(home)) },
  'Office.Recovery/RecoveryInfo': { Enabled: false },
  'Office.Recovery/AutoSave': { Enabled: false },
  "Office.Jobs/Jobs/org.openoffice.Office.Jobs:Job['UpdateCheck']/Arguments": { AutoCheckEnabled: false },
});

export interface OfficeFonts {
  /** The template's. */
  files: Uint8Array[];
  /** The families to try first for a character that a letter's own font lacks. */
  fallbacks: string[];
  /** The setting `fontFolders`. */
  folders: string[] | undefined;
}

/** Fills the empty directory `home` with what one LibreOffice needs, and gives its whole environment. */
export async function furnish(home: string, fonts: OfficeFonts): Promise<NodeJS.ProcessEnv> {
  const [user, fontFolder, fontSettings] = [
    join(profileIn(home), 'user'),
    join(home, 'fonts'),
    join(home, 'fonts.conf'),
  ];
  for (const folder of [profileIn(home), user, fontFolder, idleIn(home)]) await mkdir(folder, { mode: 0o700 });
  await Promise.all([
    symlink(idleIn(home), deskIn(home)),
    writeFile(join(user, 'registrymodifications.xcu'), registryOf(settingsFor(home))),
    writeFile(fontSettings, fontconfigWith(fontFolder, fonts)),
    ...fonts.files.map((font, index) => writeFile(join(fontFolder, `${index}.ttf`), font)),
  ]);
  const { PATH, TZ } = process.env;
  return {
    PATH,
    TZ,
    HOME: home,
    TMPDIR: deskIn(home),
    LANG: 'C.UTF-8',
    FONTCONFIG_FILE: fontSettings,
    // It would ask a print server for its printers.
    SAL_DISABLE_CUPS: '1',
  };
}

function registryOf(settings: Record<string, object>): string {
  const items = Object.entries(settings).flatMap(([path, values]) =>
    Object.entries(values).map(
      ([name, value]) =>
        `<item oor:path="/org.openoffice.${path}"><prop oor:name="${name}" oor:op="fuse"><value>${escapeXml(String(value))}</value></prop></item>`,
    ),
  );
  return `<oor:items xmlns:oor="http://openoffice.org/2001/registry">${items.join('')}</oor:items>`;
}

/** The machine's fonts, the user's, the built-in one and the template's. LibreOffice 7.4 leaves a colour font's glyphs blank. */
function fontconfigWith(folder: string, { folders: named, fallbacks }: OfficeFonts): string {
  const builtIn = dirname(createRequire(import.meta.url).resolve('#assets/NotoSans-Regular.ttf'));
  // Those under /usr are for fontconfig's own file to name, or to leave out.
  const usual = usualFontFolders().filter((path) => !path.startsWith('/usr/'));
  const folders = [folder, builtIn, ...(named ?? usual)];
  // Only a search for missing characters names a set of them.
  return `<fontconfig>
    <match>
      <test name="charset" compare="contains"><charset/></test>
      <edit name="family" mode="append_last" binding="strong">
        ${fallbacks.map((family) => `<string>${escapeXml(family)}</string>`).join('')}
      </edit>
    </match>
    <include ignore_missing="yes">${escapeXml(process.env.FONTCONFIG_FILE ?? '/etc/fonts/fonts.conf')}</include>
    ${named ? '<reset-dirs/>' : ''}
    ${folders.map((path) => `<dir>${escapeXml(path)}</dir>`).join('')}
    <cachedir prefix="xdg">fontconfig</cachedir>
    <selectfont><rejectfont><pattern><patelt name="color"><bool>true</bool></patelt></pattern></rejectfont></selectfont>
  </fontconfig>`;
}
