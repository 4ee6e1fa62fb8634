import { workerData } from 'node:worker_threads';
import { asBuffer } from '../../core/bytes.ts';

/** The certificates of `trustFile`, which the pool gives each thread. */
export const trust: Buffer[] = workerData?.trust?.map(asBuffer) ?? [];
