import type { Element } from '../ber.ts';
import type { Certificate } from './certificate.ts';

const POLICIES = '2.5.29.32';
const MAPPINGS = '2.5.29.33';
const CONSTRAINTS = '2.5.29.36';
const INHIBIT_ANY_POLICY = '2.5.29.54';
const ANY_POLICY = '2.5.29.32.0';

/**
 * Processes the policies of a path (RFC 5280 §6.1.3 to §6.1.5), given from below the anchor down to the leaf, for a
 * reader who accepts any policy. Only whether the policy tree ends empty matters then, so its lowest level stands for
 * it, and the cost stays linear (RFC 9618).
 */
export function meetsPolicyConstraints(path: readonly Certificate[]): boolean {
  let expected = new Set([ANY_POLICY]);
  // How many more certificates are free of each restriction.
  let [explicitPolicy, policyMapping, anyPolicy] = [Infinity, Infinity, Infinity];
  for (const [index, certificate] of path.entries()) {
    const isLeaf = index === path.length - 1;
    const isCounted = isLeaf || !certificate.namesAsIssuer(certificate);
    const valid = validPolicies(certificate, expected, anyPolicy > 0 || !isCounted);
    const constraints = certificate.extension(CONSTRAINTS);
    const lowered = (count: number, limit: Element | undefined) =>
      Math.min(isCounted ? count - 1 : count, limit?.integer ?? Infinity);
    explicitPolicy = lowered(explicitPolicy, constraints?.tagged(0));
    if (isLeaf) return valid.size > 0 || explicitPolicy > 0;

    const mappings = mappingsOf(certificate);
    if (mappings.has(ANY_POLICY) || [...mappings.values()].flat().includes(ANY_POLICY)) return false;
    const surviving = [...valid].filter((policy) => policyMapping > 0 || !mappings.has(policy));
    expected = new Set(surviving.flatMap((policy) => mappings.get(policy) ?? policy));
    policyMapping = lowered(policyMapping, constraints?.tagged(1));
    anyPolicy = lowered(anyPolicy, certificate.extension(INHIBIT_ANY_POLICY));
  }
  return true;
}

/** §6.1.3 d and e. */
function validPolicies(certificate: Certificate, expected: Set<string>, mayUseAnyPolicy: boolean): Set<string> {
  const asserted = certificate.extension(POLICIES)?.children.map((policy) => policy.at(0).oid) ?? [];
  const named = asserted.filter((oid) => oid !== ANY_POLICY && (expected.has(oid) || expected.has(ANY_POLICY)));
  return new Set(mayUseAnyPolicy && asserted.includes(ANY_POLICY) ? [...named, ...expected] : named);
}

/** From the issuer's policy to those that stand for it below. */
function mappingsOf(certificate: Certificate): Map<string, string[]> {
  const mappings = new Map<string, string[]>();
  for (const pair of certificate.extension(MAPPINGS)?.children ?? []) {
    const equivalents = mappings.get(pair.at(0).oid) ?? [];
    equivalents.push(pair.at(1).oid);
    mappings.set(pair.at(0).oid, equivalents);
  }
  return mappings;
}
