import { spawnSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import fc from 'fast-check';
import { expect } from 'vitest';
import { certificateOf } from '../../../src/core/pki/verify/certificate.ts';
import { checkChain } from '../../../src/core/pki/verify/chain.ts';
import { runs } from '../../properties/random.ts';
import { scratch } from '../../support/folders.ts';
import { needing, PATH } from '../../support/programs.ts';
import { makeChain } from './chains.ts';

const test = needing('openssl');
const SAMPLE = runs(60);

/** What each of the two says of a chain whose root is trusted. */
function verdictsOn(at, specs) {
  const chain = makeChain(specs);
  const pem = (name, list) => at.write(name, list.map((der) => new X509Certificate(der).toString()).join(''));
  const files = ['-trusted', pem('root', chain.slice(-1)), '-untrusted', pem('all', chain), pem('leaf', [chain[0]])];
  const options = ['-purpose', 'smimesign', '-policy', '2.5.29.32.0'];
  const { status } = spawnSync('openssl', ['verify', ...options, ...files], { env: { PATH } });
  const certificates = chain.map(certificateOf);
  const grounds = { anchors: certificates.slice(-1), certificates, crls: [], responses: [] };
  const { problems } = checkChain(certificates[0], { ...grounds, purpose: 'signing', time: new Date() });
  return { ours: problems.length === 0, openssl: status === 0 };
}

const [TRUSTED, REFUSED] = [true, false];
const CASES = {
  'a required policy that is kept': [TRUSTED, { explicit: 0, policies: [1] }, { policies: [1] }],
  'a required policy that is missing': [REFUSED, { explicit: 0, policies: [1] }, { policies: [2] }],
  'a mapped policy': [TRUSTED, { explicit: 0, policies: [1], mappings: [[1, 2]] }, { policies: [2] }],
  'a mapping to any policy': [REFUSED, { policies: [1], mappings: [[1, 'any']] }, { policies: [1] }],
  'a mapping that is inhibited': [
    REFUSED,
    { explicit: 0, inhibitMapping: 0, policies: [1] },
    { policies: [1], mappings: [[1, 2]] },
    { policies: [2] },
  ],
  'inhibitAnyPolicy alone': [TRUSTED, { inhibitAny: 0 }, {}],
  'any policy where that is inhibited': [REFUSED, { explicit: 0, inhibitAny: 0, policies: [1] }, { policies: ['any'] }],
  'a subject in the permitted tree': [TRUSTED, { permitted: ['dir:O=~ SCHOOL'] }, {}],
  'a subject outside it': [REFUSED, { permitted: ['dir:O=College'] }, {}],
  'an excluded address in the subject': [REFUSED, { excluded: ['email:b.test'] }, { subject: 'CN=A/E=a@B.test' }],
  'a constrained kind of name that is not understood': [REFUSED, { excluded: ['id:1.2.3'] }, { names: ['id:1.2.4'] }],
  'a signer for servers': [REFUSED, {}, { purposes: ['server', 'client'] }],
  'an authority for servers': [REFUSED, { purposes: ['server'] }, {}],
  'a signer for mail': [TRUSTED, {}, { purposes: ['client', 'email'] }],
};

for (const [what, [verdict, ...specs]] of Object.entries(CASES)) {
  test(`a chain with ${what} is ${verdict ? 'trusted' : 'refused'}, as by OpenSSL`, () => {
    expect(verdictsOn(scratch(), [{}, ...specs])).toEqual({ ours: verdict, openssl: verdict });
  });
}

/** Present once in `odds`. */
const sometimes = (odds, value) =>
  fc.oneof({ weight: odds - 1, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: value });
const rarely = (odds) => sometimes(odds, fc.constant(true));
const some = (...values) => fc.uniqueArray(fc.constantFrom(...values), { minLength: 1, maxLength: 2 });
const count = fc.nat(2);
const mapping = fc.tuple(fc.constantFrom(1, 2), fc.constantFrom(1, 2, 3));
const policies = fc.option(some(1, 2, 3, 'any', 'any'), { nil: undefined, freq: 12 });
const purposes = sometimes(5, some('server', 'client', 'email'));
const bases = some(
  ...['dns:a.test', 'dns:.a.test', 'dns:www.A.test', 'email:a.test', 'email:.a.test', 'email:ada@a.test'],
  ...['uri:a.test', 'uri:.a.test', 'ip:10.0.0.0/255.0.0.0', 'ip:10.1.0.0/255.255.0.0'],
  ...['dir:O=School', 'dir:O=~school', 'dir:O=School/OU=Law  Office', 'dir:O=College'],
);
const named = {
  subject: sometimes(2, fc.constantFrom('O=SCHOOL/OU=law office', 'O=College', 'O=School/E=ada@a.test', 'OU=School')),
  names: sometimes(
    2,
    some(
      ...['dns:a.test', 'dns:www.a.test', 'dns:aa.test', 'email:ada@A.test', 'email:Ada@a.test', 'email:bo@x.a.test'],
      ...[
        'uri:https://a.test/x',
        'uri:https://w.a.test:8/',
        'ip:10.1.2.3',
        'ip:10.2.2.3',
        'ip:11.0.0.1',
        'dir:O=College',
      ],
    ),
  ),
};
const constraints = { permitted: sometimes(3, bases), excluded: sometimes(4, bases) };

const FAMILIES = {
  policies: {
    root: {},
    authority: {
      policies,
      mappings: sometimes(3, fc.array(mapping, { minLength: 1, maxLength: 2 })),
      explicit: sometimes(2, count),
      inhibitMapping: sometimes(3, count),
      inhibitAny: sometimes(3, count),
      isSelfIssued: rarely(5),
    },
    leaf: { policies, explicit: sometimes(6, count) },
  },
  names: { root: constraints, authority: { ...constraints, ...named, isSelfIssued: rarely(5) }, leaf: named },
  'purposes, lengths and dates': {
    root: { pathLength: sometimes(3, count), isExpired: rarely(20) },
    authority: {
      pathLength: sometimes(3, count),
      purposes,
      isSelfIssued: rarely(4),
      isExpired: rarely(20),
      isNoAuthority: rarely(20),
    },
    leaf: { purposes, isExpired: rarely(20) },
  },
};

for (const [family, { root, authority, leaf }] of Object.entries(FAMILIES)) {
  test(`generated chains that vary in ${family} get OpenSSL's verdict`, () => {
    const at = scratch();
    const chains = fc.tuple(
      fc.record(root),
      fc.array(fc.record(authority), { minLength: 1, maxLength: 3 }),
      fc.record(leaf),
    );
    const verdicts = fc.sample(chains, SAMPLE).map((parts) => {
      const specs = parts
        .flat()
        .map((spec, depth) => ({ ...spec, subject: spec.subject && `${spec.subject}/CN=Level ${depth}` }));
      return { ...verdictsOn(at, specs), specs: JSON.stringify(specs) };
    });

    expect(verdicts.filter(({ ours, openssl }) => ours !== openssl)).toEqual([]);
    for (const verdict of [TRUSTED, REFUSED])
      expect(verdicts.filter(({ ours }) => ours === verdict).length).toBeGreaterThan(SAMPLE.numRuns / 5);
  });
}
