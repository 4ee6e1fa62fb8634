/** Leaves room for a number and ".evidence.json" in the 255 bytes of a file's name. */
const LONGEST = 220;
const DEEPEST = 30;

/** One part of a path, as Windows, macOS and Linux all take it. */
function safePart(part: string): string {
  const plain = part.replace(/[\p{Cc}\p{Bidi_Control}<>:"|?*]/gu, '_');
  const { read } = new TextEncoder().encodeInto(plain, new Uint8Array(LONGEST));
  return plain
    .slice(0, read)
    .replace(/^[. ]|[. ]$/g, '_')
    .replace(/^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))/i, '_');
}

/** Gives paths without an ending. None leaves the archive's folder, and no two differ only in their case. */
export function pathMaker(): (name: string) => string {
  const counts = new Map<string, number>();
  return (name) => {
    const given = name.normalize('NFC').split(/[/\\]/);
    const parts = given
      .filter((part) => !/^\.{0,2}$/.test(part))
      .slice(-DEEPEST)
      .map(safePart);
    const last = parts.pop() ?? 'document';
    // A folder must not have the name of a member.
    const stem = [...parts.map((folder) => folder.replace(/\.(pdf|json|csv)$/i, '$&_')), last].join('/');
    let count = counts.get(stem.toLowerCase()) ?? 1;
    let path = stem;
    while (counts.has(path.toLowerCase())) path = `${stem} (${++count})`;
    counts.set(path.toLowerCase(), 1).set(stem.toLowerCase(), count);
    return path;
  };
}
