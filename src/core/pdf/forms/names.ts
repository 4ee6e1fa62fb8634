/** Text as a packet holds it: in NFC, without control characters or space around it. */
export const normalised = (given: string): string =>
  given
    .normalize('NFC')
    .replace(/\r\n?/g, '\n')
    .replace(/[^\P{Cc}\n]/gu, ' ')
    .trim();

/** For each of a form's names, the given name that means it: the same, or else the only one that looks the same. */
export function matchNames(own: Set<string>, given: string[]): Map<string, string> {
  const matches = new Map(given.filter((name) => own.has(name)).map((name) => [name, name]));
  const alike = new Map<string, string | undefined>();
  for (const name of own) {
    if (!matches.has(name)) alike.set(normalised(name), alike.has(normalised(name)) ? undefined : name);
  }
  for (const name of given.filter((each) => !own.has(each))) {
    const match = alike.get(normalised(name));
    if (match !== undefined) matches.set(match, name);
  }
  return matches;
}
