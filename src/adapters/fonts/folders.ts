import { homedir } from 'node:os';
import { join } from 'node:path';

/** Where this platform keeps the fonts of the machine and of the user. */
export function usualFontFolders(): string[] {
  const { platform, env } = process;
  if (platform === 'darwin') return ['/System/Library/Fonts', '/Library/Fonts', join(homedir(), 'Library', 'Fonts')];
  if (platform === 'win32') {
    const local = env.LOCALAPPDATA || join(homedir(), 'AppData', 'Local');
    return [join(env.SYSTEMROOT || 'C:\\Windows', 'Fonts'), join(local, 'Microsoft', 'Windows', 'Fonts')];
  }
  const data = env.XDG_DATA_HOME || join(homedir(), '.local', 'share');
  return ['/usr/share/fonts', '/usr/local/share/fonts', join(data, 'fonts'), join(homedir(), '.fonts')];
}
