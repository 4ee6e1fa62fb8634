import { type ServeOptions, type Service, serve as start } from './serve.ts';

export type { ServeOptions, Service };

export const serve: (options?: ServeOptions) => Promise<Service> = (options) => start(options);
