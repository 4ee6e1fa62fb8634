import type { Certificate } from '../../../core/pdf/certificate.ts';
import { type BundledDocument, type BundleSummary, CONTENTS, remarksOn, SIGNATURE, SUMS } from './contents.ts';

// The two members that are written for people.

const STEPS = String.raw`(
  set -e
  trusted=../public.pem
  tmp=$(mktemp -d)
  trap 'rm -r "$tmp"' EXIT
  fail() { echo "NOT VERIFIED: $1" >&2; exit 1; }
  digest() { openssl dgst -sha256 -r < "$1" | cut -d ' ' -f 1; }
  field() { sed -n "s/.*\"$1\": *\"\([^\"]*\)\".*/\1/p" "$2" | openssl base64 -d -A; }
  signed() {
    for line in $(grep -n 'BEGIN PUBLIC KEY' "$trusted" | cut -d : -f 1); do
      tail -n "+$line" "$trusted" > "$tmp/key"
      openssl pkeyutl -verify -pubin -inkey "$tmp/key" -rawin -in "$1" -sigfile "$2" > /dev/null 2>&1 && return
    done
    return 1
  }

  # 1. Your key signed the list of files.
  signed ${SUMS} ${SIGNATURE} || fail "${SUMS} is not signed with a key in $trusted"

  # 2. The files are those of the list, with none changed, missing or added.
  find . ! -type d ! -path ./${SUMS} ! -path ./${SIGNATURE} | cut -c 3- | LC_ALL=C sort |
    while IFS= read -r file; do echo "$(digest "./$file")  $file"; done > "$tmp/found"
  diff ${SUMS} "$tmp/found" || fail "the files differ from ${SUMS}"

  # 3. Your key signed each job's evidence, and that names the job's originals and results.
  for evidence in */evidence.json; do
    [ -f "$evidence" ] || continue
    field payload "$evidence" > "$tmp/statement"
    field sig "$evidence" > "$tmp/signature"
    printf 'DSSEv1 28 application/vnd.in-toto+json %d ' $(wc -c < "$tmp/statement") |
      cat - "$tmp/statement" > "$tmp/message"
    signed "$tmp/message" "$tmp/signature" || fail "$evidence is not signed with a key in $trusted"
    for file in "$(dirname "$evidence")"/original* "$(dirname "$evidence")"/result*; do
      [ -f "$file" ] || continue
      grep -q "\"sha256\":\"$(digest "$file")\"" "$tmp/statement" || fail "$file is not in its evidence"
    done
  done
  echo Verified
)`;

/** A supplier chose some of these names, and a line of their own could pass for one of the steps. */
const oneLine = (text: string) => text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, ' ');

export function readmeOf({ name, createdAt, jobs }: BundleSummary): string {
  const entries = jobs.map((job) =>
    [
      `${job.folder}/`,
      `  Job ${job.id}${job.name === null ? '' : `: ${oneLine(job.name)}`}`,
      ...remarksOn(job).map((remark) => `  ${remark}`),
    ].join('\n'),
  );
  return `Audit bundle for ${oneLine(name)}
Made ${createdAt}

certificate.pdf names what the bundle is about, and ${CONTENTS} says the same in full.
Each job has a folder, oldest first, with its receipt, its evidence and the documents that are kept.
An original is the file as it arrived, and may need its sender's password. No check needs that.

${entries.join('\n\n')}

HOW TO CHECK IT

Get public.pem from the bundle's maker by another way than the bundle. The copy in public-keys.pem
is only for comparison, since whoever could change the bundle could change that too.

With Chancery, which also checks that each receipt's events are in the audit log:

  chancery verify audit.zip --key public.pem

With OpenSSL 3 and a POSIX shell: unpack the zip into an empty folder, put public.pem in the folder
above it, and run these lines in the new folder. They end by printing "Verified".

${STEPS}
`;
}

function digestsOf([first, ...others]: BundledDocument[]): string {
  return first ? `${first.sha256}${others.length > 0 ? ` and ${others.length} more` : ''}` : 'none';
}

export function certificateOf(summary: BundleSummary, keyId: string): Certificate {
  const { name, createdAt, jobs, tenant } = summary;
  const brief = (text: string, most: number) => oneLine(text.length > most ? `${text.slice(0, most - 1)}…` : text);
  const withdrawn = jobs.filter(({ withdrawnAt }) => withdrawnAt !== null).length;
  return {
    title: 'Certificate of records',
    subtitle: brief(name, 90),
    sections: [
      {
        heading: 'The bundle',
        rows: [
          ['Tenant', tenant],
          ['Jobs', `${jobs.length}${withdrawn > 0 ? `, of which ${withdrawn} withdrawn` : ''}`],
          ['Signed with the key', keyId],
        ],
      },
      {
        heading: 'Its jobs, oldest first',
        rows: jobs.flatMap((job): [string, string][] => [
          [`Accepted ${job.acceptedAt.slice(0, 10)}`, brief(job.name ?? 'No name is kept', 90)],
          ['', `Job ${job.id} is ${job.state}.`],
          ['Original SHA-256', digestsOf(job.originals)],
          ['Result SHA-256', digestsOf(job.results)],
          ...remarksOn(job).map((remark): [string, string] => ['', remark]),
        ]),
      },
    ],
    footnote: `Issued ${createdAt}. This page is signed as part of its bundle: ${SIGNATURE} covers its digest. Check that with: chancery verify audit.zip --key public.pem`,
    attachment: { name: CONTENTS, text: JSON.stringify(summary, null, 2) },
    time: Date.parse(createdAt),
  };
}
