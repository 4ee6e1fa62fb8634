import { systemClock } from '../clock.ts';
import { invalid } from '../errors.ts';
import { Servers } from './http.ts';
import { checkToken, requestTimestamp } from './timestamp.ts';
import { collectValidationData } from './validation-data.ts';

/** What a validator needs once the issuers' servers are gone, all in DER. */
export interface ValidationData {
  certificates: Buffer[];
  crls: Buffer[];
  ocsps: Buffer[];
}

/** The third parties behind the levels above B-B. */
export interface Authority {
  /** Gives an RFC 3161 token for a SHA-256 digest. */
  timestamp(digest: Buffer): Promise<Buffer>;
  /** Proves that the first certificate and its issuers, which are looked for among the rest, are not revoked. */
  validationData(certificates: Buffer[]): Promise<ValidationData>;
}

interface AuthorityOptions {
  /** May hold a user name and password, which are sent as HTTP Basic authentication. */
  timestampUrl?: string;
  /** DER. A chain ends at one of these, or at a self-signed CA. */
  trust: Buffer[];
  signal: AbortSignal;
  /** For each request, in milliseconds. Default: 20 seconds. */
  timeout?: number;
  /** Shares replies and pauses with the other jobs of a process. */
  servers?: Servers;
}

export function httpAuthority(options: AuthorityOptions): Authority {
  const { timestampUrl, trust, signal, timeout = 20_000, servers = new Servers(systemClock) } = options;
  const client = servers.client(signal, timeout);
  return {
    async timestamp(digest) {
      if (!timestampUrl) {
        throw invalid('Levels above B-B need a timestamp authority, and none is set. Set its URL, or sign at B-B.');
      }
      const token = await requestTimestamp(client, timestampUrl, digest);
      checkToken(token, timestampUrl, trust);
      return token;
    },
    validationData: (certificates) => collectValidationData(client, certificates, trust),
  };
}
