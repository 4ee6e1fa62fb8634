import { useEffect, useMemo, useState } from 'preact/hooks';
import { path } from '../../../src/client/connection.ts';
import { formOf } from '../../../src/client/forms.ts';
import type { SheetOutline } from '../../../src/core/api/outline.ts';
import type { Roster } from '../../../src/core/api/resources.ts';
import { useAnswer } from '../../answer.ts';
import { plural } from '../../format.ts';
import { Icon } from '../../parts/icon.tsx';
import { Card, Failure, Loaded, Page } from '../../parts/layout.tsx';
import { useSession } from '../../session.ts';
import { Mail, Matches, Recipients, Select } from './choices.tsx';
import { Files, useFiles } from './files.tsx';
import {
  blanksIn,
  type Choices,
  columnNamed,
  findGaps,
  formFor,
  type Mailing,
  packetOf,
  placeholderBlank,
} from './mailing.ts';
import type { RosterRequest } from './preview.tsx';
import { Review } from './review.tsx';

const LOCALES = [...new Set([navigator.language, 'en-GB', 'en-US', 'de-DE', 'es-ES', 'fr-FR', 'it-IT', 'nl-NL'])];
const languages = new Intl.DisplayNames('en', { type: 'language' });

export function Send() {
  const { get, post } = useSession();
  const files = useFiles();
  const { roster, enclosures, images, passwords, unread } = files;
  const [chosen, setChosen] = useState<Partial<Choices>>({});
  const [picked, setPicked] = useState<{ roster?: File | undefined; sheet?: string }>({});
  const [locale, setLocale] = useState('');
  const change = (changes: Partial<Choices>) => setChosen((had) => ({ ...had, ...changes }));

  const sheet = picked.roster === roster ? picked.sheet : undefined;
  const expected = enclosures.flatMap(({ inspection }) => blanksIn(inspection).map(({ name }) => name));
  const outline = useAnswer(
    () =>
      roster &&
      post<SheetOutline>('rosters/columns', formOf('roster', { expected }, [['rows', roster, roster.name]]), {
        sheet,
        locale: locale || undefined,
      }),
    [roster, sheet, locale, expected.join()],
  );
  const { template = '' } = chosen;
  const branding = useAnswer(
    (signal) =>
      template ? get<{ placeholders: string[] }>(path`templates/${template}/placeholders`, signal) : undefined,
    [template],
  );

  // A name that would read as a section or hold a brace cannot be written in braces.
  const columns = outline.value?.columns.map(({ name }) => name).filter((name) => !/^[#/^]|[{}]/.test(name)) ?? [];
  const column = (name: string | undefined, likely: RegExp) =>
    (name === undefined ? columns.find((each) => likely.test(each)) : columnNamed(columns, name)) ?? '';
  const key = column(chosen.key, /(^|[\s_-])id$/i);
  const mailing: Mailing = {
    name: enclosures[0]?.file.name.replace(/\.\w+$/, '') ?? '',
    subject: '',
    message: '',
    attach: false,
    matches: {},
    ...chosen,
    key,
    person: columnNamed(columns, chosen.person ?? key) ?? '',
    address: column(chosen.address, /e-?mail/i),
    template,
    columns,
    enclosures,
    images,
    templateBlanks: branding.value?.placeholders.map(placeholderBlank) ?? [],
  };
  const gaps = [...unread.map(({ file }) => `Mend or remove ${file.name}.`), ...findGaps(mailing)];
  const query = { sheet: outline.value?.sheet ?? undefined, locale: locale || undefined };
  const request = useMemo(
    () => roster && { body: formFor(mailing, roster, passwords), query },
    [files.all, passwords, JSON.stringify([packetOf(mailing), query])],
  );

  // The last answer keeps the choice of sheet in its place, and in focus, while another is read.
  const [sheets, setSheets] = useState<string[]>([]);
  useEffect(() => setSheets([]), [roster]);
  useEffect(() => outline.value && setSheets(outline.value.sheets), [outline.value]);

  return (
    <Page
      title="Send"
      note="Each row of a roster gets its own signed PDF, by mail. Nothing goes out until you confirm."
    >
      <div class="stack composer">
        <Files files={files} />
        {roster && (
          <Card
            title="Roster"
            note={outline.value && `${plural(outline.value.rows, 'row')}, ${plural(columns.length, 'column')}`}
          >
            <Failure>{outline.error}</Failure>
            <div class="picks">
              {sheets.length > 1 && (
                <Select
                  label="Sheet"
                  value={sheet ?? query.sheet ?? ''}
                  options={sheets}
                  onChange={(name) => setPicked({ roster, sheet: name })}
                />
              )}
              {sheets.length > 0 && (
                <Select
                  label="Dates and numbers"
                  value={locale}
                  none="Dates as in the template’s language"
                  options={LOCALES}
                  nameOf={(tag) => languages.of(tag)}
                  onChange={setLocale}
                />
              )}
            </div>
          </Card>
        )}
        {files.all.length > 0 && !(roster && enclosures.length > 0) && (
          <p class="muted">Next, drop {roster ? 'a letter or a PDF' : 'the roster, as a CSV or .xlsx file'}.</p>
        )}
        {request && outline.value && enclosures.length > 0 && (
          <>
            <Recipients mailing={mailing} onChange={change} />
            <Mail mailing={mailing} onChange={change} />
            <Failure>{branding.error}</Failure>
            <Matches
              mailing={mailing}
              examples={new Map(outline.value.columns.map(({ name, example }) => [name, example]))}
              onChange={change}
            />
            <Check mailing={mailing} request={request} gaps={gaps} />
          </>
        )}
      </div>
    </Page>
  );
}

/** A check holds for one request, so any change takes the way to sending away until the next. */
function Check({ mailing, request, gaps }: { mailing: Mailing; request: RosterRequest; gaps: string[] }) {
  const { post } = useSession();
  const [asked, setAsked] = useState<{ request: RosterRequest }>();
  const isAsked = asked?.request === request;
  const check = useAnswer(
    () => (isAsked ? post<Roster>('rosters', request.body, { ...request.query, dryRun: true }) : undefined),
    [asked, request],
  );
  const isBusy = isAsked && !check.value && !check.error;

  function save() {
    const href = URL.createObjectURL(new Blob([`${JSON.stringify(packetOf(mailing), null, 2)}\n`]));
    Object.assign(document.createElement('a'), { href, download: `${mailing.name.trim()}.json` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 10_000);
  }
  return (
    <>
      {gaps.length > 0 && (
        <ul class="notice warn gaps" aria-label="Still to do">
          {[...new Set(gaps)].map((gap) => (
            <li key={gap}>{gap}</li>
          ))}
        </ul>
      )}
      <div class="actions">
        <button
          type="button"
          class={check.value ? undefined : 'primary'}
          disabled={gaps.length > 0}
          aria-busy={isBusy}
          onClick={() => isBusy || setAsked({ request })}
        >
          {isBusy ? 'Checking each row…' : 'Check and preview'}
        </button>
        <button type="button" disabled={gaps.length > 0} onClick={save}>
          <Icon name="download" />
          Save as JSON
        </button>
      </div>
      {isAsked && <Loaded live={check}>{(checked) => <Review request={request} checked={checked} />}</Loaded>}
    </>
  );
}
