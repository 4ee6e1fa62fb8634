import { fileURLToPath } from 'node:url';
import { test } from 'vitest';
import { isInstalled, PATH } from './servers.js';

export { isInstalled, PATH };
/** veraPDF's environment. A run is over before Java's optimising compiler would pay. */
export const QUICK_JAVA = { PATH, JAVA_OPTS: '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' };
export const CHROMIUM = '/usr/bin/chromium';
export const NOTO = '/usr/share/fonts/truetype/noto';
export const NOTO_CJK = '/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc';
export const PKCS11JS = fileURLToPath(
  new URL('../../node_modules/pkcs11js/build/Release/pkcs11.node', import.meta.url),
);

const PACKAGES = {
  qpdf: 'qpdf',
  '/usr/sbin/dovecot': 'dovecot-imapd',
  zip: 'zip',
  '7z': 'p7zip-full',
  '/usr/lib/python3/dist-packages/openpyxl': 'python3-openpyxl',
  '/usr/lib/libreoffice/program/libsclo.so': 'libreoffice-calc-nogui',
  pdftoppm: 'poppler-utils',
  openssl: 'openssl',
  '/usr/sbin/pgbouncer': 'pgbouncer',
  initdb: 'postgresql',
  script: 'bsdutils',
  setpriv: 'util-linux',
  ps: 'procps',
  curl: 'curl',
  git: 'git',
  jq: 'jq',
  strace: 'strace',
  soffice: 'libreoffice-writer-nogui',
  promtool: 'prometheus',
  'systemd-analyze': 'systemd',
  [CHROMIUM]: 'chromium',
  '/usr/bin/firefox-esr': 'firefox-esr',
  Xvfb: 'xvfb',
  xdotool: 'xdotool',
  pdfsig: 'poppler-utils',
  pdftotext: 'poppler-utils',
  certutil: 'libnss3-tools',
  'softhsm2-util': 'softhsm2',
  [NOTO]: 'fonts-noto-core',
  [NOTO_CJK]: 'fonts-noto-cjk',
};
function installation(name) {
  if (name === PKCS11JS) return 'npm install --save-dev --no-save pkcs11js';
  return PACKAGES[name]
    ? `apt-get install ${PACKAGES[name]}`
    : `micromamba create -p ./.tools -c conda-forge ${name === 'weed' ? 'seaweedfs' : name}`;
}

/** `test`, for tests that need system programs. Without one they are skipped by name, or fail under CI=true. */
export function needing(...programs) {
  const missing = programs.filter((program) => !isInstalled(program));
  if (missing.length === 0) return test;
  const advice = `needs ${missing.join(' and ')}: ${missing.map(installation).join('; ')}`;
  if (process.env.CI !== 'true') return skipping(advice);
  return (name) =>
    test(name, () => {
      throw new Error(`This test ${advice}`);
    });
}

/** A `test` that skips, and says which and why. */
export const skipping = (reason) => (name) => {
  process.stderr.write(`Skipped "${name}", which ${reason}\n`);
  test.skip(`${name} (${reason})`, () => {});
};
