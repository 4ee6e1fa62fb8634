// Writes certificates without a process for each, so that a test can afford hundreds of chains.
import { generateKeyPairSync, hash, randomBytes, sign } from 'node:crypto';
import { bits, context, encode, integer, octets, oid, sequence, setOf, TRUE } from '../../../src/core/pki/der.ts';

const DAY = 86_400_000;
const ALGORITHM = sequence(oid('1.2.840.10045.4.3.2'));
const ATTRIBUTES = { CN: '2.5.4.3', O: '2.5.4.10', OU: '2.5.4.11', E: '1.2.840.113549.1.9.1' };
const PURPOSES = { server: 1, client: 2, email: 4 };

const policyOf = (name) => oid(name === 'any' ? '2.5.29.32.0' : `1.2.3.${name}`);
const tagged = (tag, count) => (count === undefined ? [] : [encode(tag, Buffer.of(count))]);
const inDays = (days) =>
  encode(0x17, Buffer.from(new Date(Date.now() + days * DAY).toISOString().replace(/^..|[-:T]|\.\d+/g, '')));

/** Written as `O=School/CN=Ada`. A value that starts with `~` is a BMPString. */
function distinguished(name) {
  const attributes = name.split('/').map((attribute) => attribute.split('='));
  const string = (type, value) =>
    value.startsWith('~')
      ? encode(0x1e, Buffer.from(value.slice(1), 'utf16le').swap16())
      : encode(type === 'E' ? 0x16 : 0x0c, Buffer.from(value));
  return sequence(...attributes.map(([type, value]) => setOf([sequence(oid(ATTRIBUTES[type]), string(type, value))])));
}

/** Written as `dns:example.org`. */
function generalName(name) {
  const [, form, value] = /^(\w+):(.*)/.exec(name);
  if (form === 'dir') return encode(context(4), distinguished(value));
  if (form === 'ip') return encode(0x87, Buffer.from(value.split(/[./]/).map(Number)));
  if (form === 'id') return encode(0x88, oid(value).subarray(2));
  return encode({ email: 0x81, dns: 0x82, uri: 0x86 }[form], Buffer.from(value));
}

function subtrees(number, names) {
  return names ? [encode(context(number), ...names.map((name) => sequence(generalName(name))))] : [];
}

function extensionsFor(spec, isAuthority) {
  const { pathLength, policies, mappings, explicit, inhibitMapping, inhibitAny, permitted, excluded } = spec;
  return {
    19: isAuthority && !spec.isNoAuthority && sequence(TRUE, ...tagged(2, pathLength)),
    15: isAuthority ? bits(Buffer.of(0x06), 1) : bits(Buffer.of(0x80), 7),
    17: spec.names && sequence(...spec.names.map(generalName)),
    30: (permitted ?? excluded) && sequence(...subtrees(0, permitted), ...subtrees(1, excluded)),
    32: policies && sequence(...policies.map((name) => sequence(policyOf(name)))),
    33: mappings && sequence(...mappings.map((pair) => sequence(...pair.map(policyOf)))),
    36:
      (explicit ?? inhibitMapping) !== undefined &&
      sequence(...tagged(0x80, explicit), ...tagged(0x81, inhibitMapping)),
    37: spec.purposes && sequence(...spec.purposes.map((name) => oid(`1.3.6.1.5.5.7.3.${PURPOSES[name]}`))),
    54: tagged(2, inhibitAny)[0],
  };
}

/** Takes what each certificate says, from the root down, and gives them as DER from the leaf up. All restrictions are critical. */
export function makeChain(specs) {
  const chain = [];
  let issuer;
  for (const [depth, spec] of specs.entries()) {
    const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const keyInfo = publicKey.export({ type: 'spki', format: 'der' });
    const name = spec.isSelfIssued ? issuer.name : distinguished(spec.subject ?? `O=School/CN=Level ${depth}`);
    const self = { name, privateKey, id: hash('sha1', keyInfo, 'buffer') };
    issuer ??= self;
    const extensions = Object.entries(extensionsFor(spec, depth < specs.length - 1))
      .filter(([, value]) => value)
      .map(([arc, value]) => sequence(oid(`2.5.29.${arc}`), TRUE, octets(value)));
    const identifiers = [
      sequence(oid('2.5.29.14'), octets(octets(self.id))),
      sequence(oid('2.5.29.35'), octets(sequence(encode(0x80, issuer.id)))),
    ];
    const body = sequence(
      encode(context(0), integer(Buffer.of(2))),
      integer(Buffer.concat([Buffer.of(1), randomBytes(8)])),
      ALGORITHM,
      issuer.name,
      sequence(inDays(-9), inDays(spec.isExpired ? -1 : 9)),
      name,
      keyInfo,
      encode(context(3), sequence(...extensions, ...identifiers)),
    );
    chain.unshift(sequence(body, ALGORITHM, bits(sign('sha256', body, issuer.privateKey))));
    issuer = self;
  }
  return chain;
}
