import { OPEN } from '../app/options.ts';
import { type Disposing, disposing, namesOf, type Only, warnOfUnknown } from '../core/options.ts';
import { type ServeOptions, type Service, serve as start } from './serve.ts';

export type { ServeOptions, Service };

/** Starts the API, a worker, or both. Whatever is wrong with the settings is refused first. */
export function serve<Options extends ServeOptions>(
  options?: Only<Options, ServeOptions>,
): Promise<Disposing<Service>> {
  warnOfUnknown('serve', options ?? {}, namesOf<ServeOptions>()(...OPEN, 'api', 'worker', 'log'));
  return start(options).then(disposing);
}
