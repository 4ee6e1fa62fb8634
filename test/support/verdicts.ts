import { execFile } from 'node:child_process';
import { scratch } from './folders.ts';
import { PATH } from './programs.ts';

// What other programs say of a PDF, given as bytes or a path. They run asynchronously, as the test PKI's servers need.

/** For `needing(...VALIDATORS)`. */
export const VALIDATORS = ['openssl', 'pdfsig', 'certutil', 'pyhanko'];

function run(program, args) {
  return new Promise((resolve) => {
    execFile(program, args, { env: { PATH } }, (error, stdout, stderr) =>
      resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
  });
}

const fileOf = (pdf) => (typeof pdf === 'string' ? pdf : scratch().write('signed.pdf', pdf));

/**
 * One `{ field, intact, trusted, whole, text }` for each signature. pdfsig cannot check document timestamps, so they
 * are left out. Without `ca`, the path of a PEM file, it checks no certificate.
 */
export async function pdfsig(pdf, { ca = undefined, password = undefined } = {}) {
  const database = `sql:${scratch()()}`;
  if (ca) {
    await run('certutil', ['-N', '-d', database, '--empty-password']);
    await run('certutil', ['-A', '-d', database, '-n', 'root', '-t', 'C,C,C', '-i', ca]);
  }
  const trust = ca ? ['-nssdir', database] : ['-nocert'];
  const { stdout } = await run('pdfsig', [...trust, ...(password ? ['-upw', password] : []), fileOf(pdf)]);
  return stdout
    .split(/^Signature #\d+:$/m)
    .filter((text) => /Signature Type: (ETSI\.CAdES|adbe)/.test(text))
    .map((text) => ({
      field: /Field Name: (.*)/.exec(text)?.[1],
      intact: text.includes('Signature is Valid.'),
      trusted: text.includes('Certificate is Trusted.'),
      whole: text.includes('Total document signed'),
      text,
    }));
}

/** Under these, pyHanko takes the signer's status from the file alone. */
const PROFILES = {
  'B-LT': ['--ltv-profile', 'pades', '--force-revinfo'],
  'B-LTA': ['--ltv-profile', 'pades-lta', '--force-revinfo'],
};

/**
 * One `{ field, valid, text }` for each signature, where `text` is such as `INTACT:TRUSTED,UNTOUCHED`.
 * @param level B-LT and B-LTA are also held to their profiles
 * @param flags more options of `pyhanko sign validate`
 */
export async function pyhanko(pdf, { ca, password = undefined, level = 'B-B', flags = [] }) {
  // The test PKI issues a status when asked, which can be over a second after the time that it is needed for.
  const trust = ['--trust-replace', '--trust', ca, '--retroactive-revinfo', ...(PROFILES[level] ?? [])];
  const options = [...trust, ...(password ? ['--password', password] : []), ...flags];
  const { stdout, stderr } = await run('pyhanko', ['sign', 'validate', ...options, fileOf(pdf)]);
  const lines = [...stdout.matchAll(/^(.*?):[0-9a-f]{64}:(.*)$/gm)];
  if (lines.length === 0) throw new Error(`pyHanko gave no verdict: ${stdout}${stderr}`);
  return lines.map(([, field, text]) => ({
    field,
    valid: text.startsWith('INTACT:TRUSTED') && !/ILLEGAL|UNTRUSTED|INVALID|NONSTANDARD/.test(text),
    text,
  }));
}

/** What either validator holds against the signatures: `[]` if both find `count` of them, and accept each. */
export async function objections(pdf, { count = 1, ...options }) {
  const [poppler, hanko] = await Promise.all([pdfsig(pdf, options), pyhanko(pdf, options)]);
  return [
    ...Object.entries({ pdfsig: poppler, pyHanko: hanko })
      .filter(([, found]) => found.length !== count)
      .map(([name, found]) => `${name} found ${found.length} signatures`),
    ...poppler.filter(({ intact, trusted }) => !intact || !trusted).map(({ text }) => `pdfsig: ${text}`),
    ...hanko.filter(({ valid }) => !valid).map(({ field, text }) => `pyHanko: ${field}: ${text}`),
  ];
}

/** `{ status, stdout, stderr }` of `qpdf --check`, whose status is 3 for warnings and 2 for errors. */
export const qpdfCheck = (pdf, password = '') => run('qpdf', ['--check', `--password=${password}`, fileOf(pdf)]);
