import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { PATH } from './programs.ts';

const DAY = 86_400_000;
const KEYS = {
  rsa: ['rsa', { modulusLength: 2048 }],
  p256: ['ec', { namedCurve: 'P-256' }],
  p384: ['ec', { namedCurve: 'P-384' }],
  p521: ['ec', { namedCurve: 'P-521' }],
};
const AS_CA = { keyUsage: 'keyCertSign,cRLSign', extensions: ['basicConstraints=critical,CA:true'] };

const caSection = (id) => `[${id}]
database=${id}.index
certificate=${id}.pem
private_key=${id}.key
new_certs_dir=.
rand_serial=yes
unique_subject=no
default_md=sha256
default_crl_days=7
crl_extensions=crl
policy=policy
`;
const CONFIG = `${caSection('root')}${caSection('intermediate')}[policy]
commonName=supplied
[crl]
authorityKeyIdentifier=keyid
[req]
distinguished_name=policy
[tsa]
default_tsa=clock
[clock]
serial=tsa.serial
signer_cert=tsa.pem
signer_key=tsa.key
certs=intermediate.pem
signer_digest=sha256
default_policy=1.2.3.4.1
digests=sha256,sha384,sha512
ess_cert_id_alg=sha256
`;

const asn1Time = (time) => `${time.toISOString().replace(/\D/g, '').slice(0, 14)}Z`;

/**
 * A root and an intermediate CA, with a timestamp authority, revocation lists and an OCSP responder on loopback.
 * It needs openssl. The servers run in this process, so spawn their clients asynchronously.
 */
export async function startPki() {
  const folder = mkdtempSync(join(tmpdir(), 'chancery-pki-'));
  const at = (name) => join(folder, name);
  const openssl = (line, args = [], input = undefined) =>
    execFileSync('openssl', [...line.split(' '), ...args], {
      cwd: folder,
      env: { PATH, OPENSSL_CONF: at('openssl.cnf') },
      stdio: 'pipe',
      input,
    });
  writeFileSync(at('openssl.cnf'), CONFIG);
  for (const id of ['root', 'intermediate']) writeFileSync(at(`${id}.index`), '');

  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    pki.requests.push(request.url);
    if (await pki.intercept?.(request.url, body, response)) return;
    try {
      const reply = answer(request.url, body);
      response.setHeader('content-type', reply.type).end(reply.body);
    } catch {
      response.writeHead(400).end();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;

  function answer(path, body) {
    const [, service, ca, responder = ca] = path.split('/');
    writeFileSync(at('request'), body ?? '');
    if (service === 'timestamp') {
      return { type: 'application/timestamp-reply', body: openssl('ts -reply -queryfile request', pki.stampWith) };
    }
    if (service === 'ca') return { type: 'application/pkix-cert', body: made.get(ca).certificate };
    if (service === 'crl') {
      const list = openssl(`ca -gencrl -name ${ca}`);
      return { type: 'application/pkix-crl', body: openssl('crl -outform DER', [], list) };
    }
    const signer = `-rsigner ${responder}.pem -rkey ${responder}.key`;
    openssl(`ocsp -index ${ca}.index -CA ${ca}.pem ${signer} -ndays 7 -reqin request -respout reply`);
    return { type: 'application/ocsp-response', body: readFileSync(at('reply')) };
  }

  const made = new Map();

  /** @param revocation where its status is published: any of `crl`, `ocsp` and `delegated-ocsp` */
  function issue({
    keyType = 'p256',
    name = 'Test Signer',
    revocation = ['crl'],
    notBefore = new Date(Date.now() - DAY),
    notAfter = new Date(Date.now() + 365 * DAY),
    keyUsage = 'digitalSignature,nonRepudiation',
    extensions = [],
    issuer = 'intermediate',
    id = `issued-${made.size}`,
  } = {}) {
    if (revocation.includes('delegated-ocsp') && !made.has('responder')) {
      const purpose = ['extendedKeyUsage=OCSPSigning', 'noCheck=ignored'];
      issue({ id: 'responder', name: 'Test OCSP Responder', revocation: [], extensions: purpose });
    }
    const sources = {
      crl: `crlDistributionPoints=URI:${url}/crl/${issuer}`,
      ocsp: `authorityInfoAccess=OCSP;URI:${url}/ocsp/${issuer}`,
      'delegated-ocsp': `authorityInfoAccess=OCSP;URI:${url}/ocsp/${issuer}/responder`,
    };
    const key = generateKeyPairSync(...KEYS[keyType]).privateKey;
    const keyPem = key.export({ type: 'pkcs8', format: 'pem' });
    writeFileSync(at(`${id}.key`), keyPem);
    const lines = [`keyUsage=critical,${keyUsage}`, ...revocation.map((source) => sources[source]), ...extensions];
    writeFileSync(at('extensions'), lines.join('\n'));
    openssl(`req -new -utf8 -key ${id}.key -out request -subj`, [`/CN=${name}`]);
    const dates = `-startdate ${asn1Time(notBefore)} -enddate ${asn1Time(notAfter)}`;
    const command = `ca -batch -notext -name ${issuer} -in request -out ${id}.pem -extfile extensions ${dates}`;
    openssl(command, id === issuer ? ['-selfsign'] : []);

    const pem = readFileSync(at(`${id}.pem`), 'utf8');
    const certificate = new X509Certificate(pem).raw;
    const above = made.get(issuer);
    const chainPem = pem + (above?.chainPem ?? '');
    writeFileSync(at(`${id}.chain.pem`), chainPem);
    made.set(id, {
      key,
      keyPem,
      keyFile: at(`${id}.key`),
      certificate,
      pem,
      file: at(`${id}.pem`),
      /** DER, from this certificate to the root. */
      chain: [certificate, ...(above?.chain ?? [])],
      chainPem,
      chainFile: at(`${id}.chain.pem`),
      issuer,
    });
    return made.get(id);
  }

  const longLived = { notBefore: new Date(Date.now() - 3650 * DAY), notAfter: new Date(Date.now() + 3650 * DAY) };
  const root = issue({ id: 'root', name: 'Test Root CA', issuer: 'root', revocation: [], ...AS_CA, ...longLived });
  const pki = {
    root,
    intermediate: issue({ id: 'intermediate', name: 'Test Issuing CA', issuer: 'root', ...AS_CA, ...longLived }),
    timestamper: issue({
      id: 'tsa',
      name: 'Test Timestamp Authority',
      keyType: 'rsa',
      extensions: ['extendedKeyUsage=critical,timeStamping'],
      ...longLived,
    }),
    trust: [root.certificate],
    url,
    timestampUrl: `${url}/timestamp`,
    /** The paths asked for so far. */
    requests: [],
    /** Set it to `(path, body, response) => boolean` to answer in the servers' place. */
    intercept: undefined,
    /** More options of `openssl ts -reply`, such as another signer. */
    stampWith: [],
    /** What the servers would answer: `{ type, body }`. */
    answer,
    issue,
    /** Issues a certificate from a new authority below the intermediate. Both take the options of `issue`. */
    issueBelow(authority, options) {
      const id = `authority-${made.size}`;
      issue({ ...authority, id });
      appendFileSync(at('openssl.cnf'), caSection(id));
      writeFileSync(at(`${id}.index`), '');
      return issue({ ...options, issuer: id });
    },
    /** The intermediate's list, limited by a line of openssl's `issuingDistributionPoint` section. */
    partialList(scope) {
      writeFileSync(
        at('partial.cnf'),
        `${CONFIG}[part]\nissuingDistributionPoint=critical,@scope\n[scope]\n${scope}\n`,
      );
      return openssl('ca -gencrl -name intermediate -config partial.cnf -crlexts part');
    },
    /** Takes what `issue` gave, or its DER certificate. */
    revoke(which) {
      const { issuer, file } = [...made.values()].find((entry) => entry.certificate.equals(which.certificate ?? which));
      openssl(`ca -name ${issuer} -crl_reason keyCompromise -revoke`, [file]);
    },
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
      rmSync(folder, { recursive: true, force: true });
    },
  };
  return pki;
}
