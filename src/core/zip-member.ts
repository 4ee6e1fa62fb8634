import { JobError } from './errors.ts';

/** Where an unencrypted member lies in a zip, as the zip's directory says. */
export interface ZipMember {
  /** Of its local header. */
  offset: number;
  compressedSize: number;
  isDeflated: boolean;
  crc32: number;
}

export const LOCAL_HEADER = 30;

/** APPNOTE §4.3.7: the name and the extra field lie between the local header and the data. */
export const dataStart = ({ offset }: ZipMember, header: Buffer): number =>
  offset + LOCAL_HEADER + header.readUInt16LE(26) + header.readUInt16LE(28);

export class DamagedZip extends JobError {
  constructor(cause?: unknown) {
    super('unreadable', 'The zip is damaged, or cut short. Ask the sender for it again.', { cause });
  }
}
