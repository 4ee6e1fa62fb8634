// Runs the commands of the README on the examples, and leaves what they make in demo-output/.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';

const here = (name) => relative('.', fileURLToPath(new URL(name, import.meta.url)));

function chancery(...args) {
  console.log(`\n$ chancery ${args.join(' ')}`);
  const env = { ...process.env, CHANCERY_DATA: 'demo-output/data', CHANCERY_SIGNER_NAME: 'Northfield School' };
  const stdio = ['ignore', 'pipe', 'inherit'];
  const output = execFileSync(process.execPath, [here('../dist/cli/main.js'), ...args], { env, stdio });
  process.stdout.write(output);
  return output;
}

const [evidence, key] = ['demo-output/evidence', 'demo-output/public.pem'];
const passwords = ['--password-file', here('passwords.txt')];

mkdirSync('demo-output', { recursive: true });
chancery('seal', here('contracts'), ...passwords, '--evidence', evidence);
writeFileSync(key, chancery('keys', 'export'));
chancery('verify', evidence, '--key', key, '--input', here('contracts'), ...passwords);

const [packet, out, certificate] = [here('enrolment/zoe.json'), 'demo-output/packet', 'demo-output/certificate.pem'];

chancery('templates', 'add', here('enrolment/template.json'));
chancery('packet', packet, '--out', out, '--evidence', out);
chancery('verify', `${out}/zoe.evidence.json`, '--key', key, '--file', out, '--input', packet);
writeFileSync(certificate, chancery('keys', 'certificate'));
chancery('verify', out, '--trust', certificate);

const roster = [here('offers/offer.json'), '--rows', here('offers/roster.xlsx')];

chancery('templates', 'add', here('offers/template.json'));
chancery('packet', ...roster, '--dry-run', '--out', 'demo-output/preview');
chancery('packet', ...roster, '--out', 'demo-output/offers', '--report', 'demo-output/report.csv');
chancery('verify', 'demo-output/offers', '--trust', certificate);
console.log(`\nThe signed PDFs are in ${out}/ and demo-output/offers/.`);
