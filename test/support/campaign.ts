/** Whether this is a long campaign, which tries every case. See docs/testing.md. */
export const IS_FULL = process.env.FULL === 'true';

/** All of `cases` in a campaign, and otherwise one in every `stride`. */
export const sampleOf = (cases, stride) => [...cases].filter((_, index) => IS_FULL || index % stride === 0);
