import leven from 'leven';
import { settingsSchema } from './settings/settings.ts';

/** `Given`, unless it has an option that `Known` lacks. TypeScript itself checks that only in a literal. */
export type Only<Given, Known> = Given & Record<Exclude<keyof Given, keyof Known>, never>;

/** An option that is a function. It is compared as a method is, so its parameters may be declared more narrowly. */
export type Callback<Given extends unknown[], Result = void> =
  { method(...given: Given): Result }['method'] | undefined;

/** The compiler refuses a list that has a name too many, or one too few. */
export const namesOf =
  <Options>() =>
  <Names extends (keyof Options)[]>(...names: Names & (keyof Options extends Names[number] ? unknown : never)) =>
    names as string[];

/** Gives `options`. An unknown one is no error, since programs that pass one must go on working. */
export function warnOfUnknown<Options extends object>(call: string, options = {} as Options, known: string[]): Options {
  for (const [name, value] of Object.entries(options)) {
    if (known.includes(name) || value === undefined) continue;
    process.emitWarning(`${call}() has no option "${name}", and ignores it.${adviceOn(name, known)}`, {
      code: 'CHANCERY_UNKNOWN_OPTION',
    });
  }
  return options;
}

function adviceOn(name: string, known: string[]): string {
  if (Object.hasOwn(settingsSchema.shape, name))
    return ` It is a setting: pass { settings: { ${name} } }${known.includes('settings') ? '' : ' to open()'}.`;
  const meant = known.find((option) => leven(option.toLowerCase(), name.toLowerCase()) <= 2);
  return meant ? ` Did you mean ${meant}?` : '';
}

/** Lets `await using` close what `open` or `serve` gives. */
export type Disposing<Instance> = Instance & { [Symbol.asyncDispose](): Promise<void> };

export const disposing = <Instance extends { close(): Promise<void> }>(instance: Instance): Disposing<Instance> =>
  Object.assign(instance, { [Symbol.asyncDispose]: () => instance.close() });
