/** The baseline levels of ETSI EN 319 142-1 §6. Each holds all that the one before it does. */
export const LEVELS = ['B-B', 'B-T', 'B-LT', 'B-LTA'] as const;

export type Level = (typeof LEVELS)[number];
