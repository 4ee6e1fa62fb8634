import type { Verification } from '../../src/core/api/inspection.ts';
import { plural } from '../format.ts';
import { pathOf } from '../parts/drop.tsx';
import { messageOf, type Session } from '../session.ts';

/** A dropped file: a PDF has its digest, evidence has the service's answer, and either may have an error instead. */
export interface Checked {
  file: File;
  sha256?: string;
  answer?: Verification;
  error?: string;
}

/** The gravest first. */
const TONES = ['bad', 'unknown', 'warn', 'good'] as const;

export interface Finding extends Checked {
  tone: (typeof TONES)[number];
  verdict: string;
  reason: string;
}

const isPdf = ({ name }: File) => /\.pdf$/i.test(name);

export async function check({ post }: Session, file: File): Promise<Checked> {
  if (/\.zip$/i.test(file.name)) return { file, error: 'Unzip it, and drop its folder.' };
  const content = await file.arrayBuffer().catch(() => undefined);
  if (!content) return { file, error: 'It was moved or changed after it was dropped. Drop it again.' };
  try {
    if (isPdf(file)) return { file, sha256: await sha256Of(content) };
    return { file, answer: await post<Verification>('verifications', { evidence: textOf(new Uint8Array(content)) }) };
  } catch (error) {
    return { file, error: messageOf(error) };
  }
}

/** PowerShell's `>` writes UTF-16. */
const textOf = (content: Uint8Array): string =>
  new TextDecoder(content[0] === 0xff ? 'utf-16le' : content[0] === 0xfe ? 'utf-16be' : 'utf-8').decode(content);

async function sha256Of(content: ArrayBuffer): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', content));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

const digestsOf = (named: { digest: { sha256: string } }[] = []) => named.map(({ digest }) => digest.sha256);
const resultsIn = ({ answer }: Checked) => digestsOf(answer?.statement?.subject);
const inputsIn = ({ answer }: Checked) => digestsOf(answer?.statement?.predicate.inputs);

function lapseOf({ answer }: Checked): string | undefined {
  if (answer?.withdrawn) return 'withdrawn';
  return answer?.supersededBy ? 'superseded' : undefined;
}

/** Judges each file in the light of the others. Failures come first. */
export function judge(files: Checked[]): Finding[] {
  const evidence = files.filter(({ file }) => !isPdf(file));
  // Where several name one PDF, evidence that still stands is the last to be entered, and so counts.
  const ranked = evidence.toSorted((a, b) => Number(!lapseOf(a)) - Number(!lapseOf(b)));
  const index = (read: typeof resultsIn) =>
    new Map(ranked.flatMap((one) => read(one).map((digest) => [digest, one] as const)));
  const [results, inputs] = [index(resultsIn), index(inputsIn)];
  const dropped = new Set(files.flatMap(({ sha256 }) => sha256 ?? []));
  const hasUnchecked = evidence.some(({ error }) => error);

  function judgePdf(sha256: string): [Finding['tone'], string, string] {
    const found = results.get(sha256) ?? inputs.get(sha256);
    if (found) {
      const where = `${results.has(sha256) ? 'A result' : 'An input'} in ${pathOf(found.file)}`;
      return lapseOf(found) ? ['bad', `Matches, but ${lapseOf(found)}`, where] : ['good', 'Matches', where];
    }
    if (evidence.length === 0) return ['unknown', 'Could not check', 'Drop its evidence too.'];
    if (hasUnchecked) return ['unknown', 'Could not check', 'Evidence that may name it could not be checked.'];
    return ['bad', 'No match', 'No verified evidence names it. It was altered, or its evidence is not here.'];
  }
  function judgeOne(one: Checked): ReturnType<typeof judgePdf> {
    const { sha256, answer, error = '' } = one;
    if (sha256) return judgePdf(sha256);
    if (!answer) return ['unknown', 'Could not check', error];
    if (!answer.verified) return ['bad', 'Not verified', answer.reason ?? ''];
    if (lapseOf(one)) return ['bad', `Verified, but ${lapseOf(one)}`, answer.reason ?? 'Its signature is good.'];
    if (!answer.statement) return ['good', 'Verified', 'Its events are in the log. Nothing was signed for this job.'];
    if ([...resultsIn(one), ...inputsIn(one)].some((digest) => dropped.has(digest)))
      return ['good', 'Verified', 'Its signature is good.'];
    return ['warn', 'Without its PDF', 'Its signature is good, but no PDF here is one that it names.'];
  }
  return files
    .map((one) => {
      const [tone, verdict, reason] = judgeOne(one);
      return { ...one, tone, verdict, reason };
    })
    .sort(
      (a, b) =>
        TONES.indexOf(a.tone) - TONES.indexOf(b.tone) ||
        pathOf(a.file).localeCompare(pathOf(b.file), undefined, { numeric: true }),
    );
}

const TITLES = {
  bad: 'Not verified',
  unknown: 'Could not check',
  warn: 'Only the evidence is verified',
  good: 'Verified',
};
const TALLIES = { bad: 'failed', unknown: 'could not be checked', warn: 'without a PDF', good: 'passed' };

/** The one verdict on all the files is that of the gravest. */
export function summarise(findings: Finding[]) {
  const tone = findings[0]?.tone ?? 'unknown';
  const kindOf = ({ tone, verdict }: Finding) =>
    verdict.includes(', but ') ? 'withdrawn or corrected' : TALLIES[tone];
  const kinds = findings.map(kindOf);
  const tallies = [...new Set(kinds)].map((kind) => `${kinds.filter((other) => other === kind).length} ${kind}`);
  const tally = `${plural(findings.length, 'file')}: ${tallies.join(', ')}.`;
  if (tone === 'bad' && !kinds.includes(TALLIES.bad) && !kinds.includes(TALLIES.unknown))
    return { tone, title: 'Genuine, but not all still in force', tally };
  const isPartly = tone === 'warn' && findings.some(({ sha256 }) => sha256);
  return { tone, title: isPartly ? 'Verified, but PDFs are missing' : TITLES[tone], tally };
}
