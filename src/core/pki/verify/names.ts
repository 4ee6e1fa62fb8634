import { Element } from '../ber.ts';
import type { Certificate } from './certificate.ts';

const SUBJECT_ALT_NAME = '2.5.29.17';
const NAME_CONSTRAINTS = '2.5.29.30';
const EMAIL_ADDRESS = '1.2.840.113549.1.9.1';
const SMTP_UTF8_MAILBOX = '1.3.6.1.5.5.7.8.9';

/** The choices of GeneralName (RFC 5280 §4.2.1.6). */
const FORM = { other: 0, email: 1, dns: 2, directory: 4, uri: 6, address: 7 };

interface GeneralName {
  form: number;
  value: Buffer;
}

/** Whether a name lies in the subtree of `base`. Undefined if that cannot be told, which no constraint lets pass. */
type Matcher = (name: Buffer, base: Buffer) => boolean | undefined;

const MATCHERS: Record<number, Matcher> = {
  [FORM.email]: asText(isWithinMailboxes),
  [FORM.dns]: asText(isWithinDomain),
  [FORM.uri]: asText(isWithinUris),
  [FORM.directory]: isWithinDirectory,
  [FORM.address]: isWithinNetwork,
};

/** Whether each name of `certificate` is one that `authority` may certify (§4.2.1.10, and §6.1.3 b and c). */
export function meetsNameConstraints(certificate: Certificate, authority: Certificate): boolean {
  const constraints = authority.extension(NAME_CONSTRAINTS);
  if (!constraints) return true;
  const [permitted, excluded] = [subtreesOf(constraints.tagged(0)), subtreesOf(constraints.tagged(1))];
  return namesOf(certificate).every(({ form, value }) => {
    const matchesIn = (subtrees: Subtree[]) =>
      subtrees
        .filter((subtree) => subtree.form === form)
        .map((subtree) => (subtree.isBounded ? undefined : MATCHERS[form]?.(value, subtree.value)));
    const allowed = matchesIn(permitted);
    return (allowed.length === 0 || allowed.includes(true)) && matchesIn(excluded).every((match) => match === false);
  });
}

/** The profile forbids a minimum or maximum distance. */
type Subtree = GeneralName & { isBounded: boolean };

function subtreesOf(list: Element | undefined): Subtree[] {
  return (list?.children ?? []).map((subtree) => ({
    ...generalName(subtree.at(0)),
    isBounded: Boolean(subtree.tagged(0, 1)?.integer || subtree.tagged(1, 1)),
  }));
}

function generalName(name: Element): GeneralName {
  const form = name.tag & 0x1f;
  // RFC 9598 §6: constraints on mail addresses also bind internationalised ones.
  if (form === FORM.other && name.at(0).oid === SMTP_UTF8_MAILBOX) {
    return { form: FORM.email, value: name.at(1).at(0).content };
  }
  return { form, value: name.content };
}

function namesOf(certificate: Certificate): GeneralName[] {
  const subject = new Element(certificate.subjectName).children;
  const mailboxes = subject.flatMap(({ children }) => children).filter((each) => each.at(0).oid === EMAIL_ADDRESS);
  return [
    ...(subject.length > 0 ? [{ form: FORM.directory, value: certificate.subjectName }] : []),
    ...mailboxes.map((attribute) => ({ form: FORM.email, value: attribute.at(1).content })),
    ...(certificate.extension(SUBJECT_ALT_NAME)?.children.map(generalName) ?? []),
  ];
}

function asText(matches: (name: string, base: string) => boolean | undefined): Matcher {
  return (name, base) => matches(name.toString(), base.toString());
}

/** A base is one host or, with a leading dot, every host below a domain. */
function isHostOf(host: string, base: string): boolean {
  const [name, suffix] = [host.toLowerCase(), base.toLowerCase()];
  return suffix.startsWith('.') ? name.endsWith(suffix) : name === suffix;
}

function isWithinDomain(name: string, base: string): boolean {
  return base === '' || isHostOf(name, base) || isHostOf(name, `.${base}`);
}

function isWithinMailboxes(name: string, base: string): boolean | undefined {
  const [at, baseAt] = [name.lastIndexOf('@'), base.lastIndexOf('@')];
  if (at < 0) return undefined;
  // §7.5: only the host is compared without regard to case.
  const isSameUser = baseAt <= 0 || name.slice(0, at) === base.slice(0, baseAt);
  return isSameUser && isHostOf(name.slice(at + 1), base.slice(baseAt + 1));
}

function isWithinUris(name: string, base: string): boolean | undefined {
  const host = URL.canParse(name) ? new URL(name).hostname : '';
  return /^$|^\[|^[\d.]+$/.test(host) ? undefined : isHostOf(host, base);
}

/** The base is an address, then its mask. */
function isWithinNetwork(address: Buffer, base: Buffer): boolean {
  if (base.length !== 2 * address.length) return false;
  return address.every((byte, at) => ((byte ^ base.readUInt8(at)) & base.readUInt8(address.length + at)) === 0);
}

function isWithinDirectory(name: Buffer, base: Buffer): boolean {
  const components = componentsOf(name);
  return componentsOf(base).every((component, index) => component === components[index]);
}

/** §7.1: neither a value's string type, its case nor its spacing tells two names apart. */
function componentsOf(name: Buffer): string[] {
  const fold = (text: string) => text.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ').trim();
  return new Element(name).children.map(({ children }) =>
    JSON.stringify(children.map((attribute) => `${attribute.at(0).oid}=${fold(attribute.at(1).text)}`).sort()),
  );
}
