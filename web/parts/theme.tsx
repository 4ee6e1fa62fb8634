import { Icon } from './icon.tsx';

const STORED = 'chancery.theme';
const { style } = document.documentElement;
const system = matchMedia('(prefers-color-scheme: dark)');
style.colorScheme = localStorage.getItem(STORED) ?? '';

/** For what is drawn on a canvas, which no style sheet reaches. */
export const themeChanges = new EventTarget();
const announce = () => themeChanges.dispatchEvent(new Event('change'));
system.addEventListener('change', announce);

/** Switching back follows the system again. */
function toggle() {
  const [own, other] = system.matches ? ['dark', 'light'] : ['light', 'dark'];
  style.colorScheme = (style.colorScheme || own) === own ? other : '';
  localStorage.setItem(STORED, style.colorScheme);
  announce();
}

export function ThemeSwitch() {
  const label = 'Switch between light and dark';
  return (
    <button type="button" class="plain" aria-label={label} title={label} onClick={toggle}>
      <Icon name="theme" />
    </button>
  );
}
