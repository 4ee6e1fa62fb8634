import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { useAnswer } from '../../answer.ts';
import { useAction } from '../../live.ts';
import { Card, Failure } from '../../parts/layout.tsx';
import { Sheet } from '../../parts/sheet.tsx';
import { useSession } from '../../session.ts';
import { FONT_ENDINGS, formOfTyped, LOGO_ENDINGS } from './forms.ts';

/** A preview waits for this long a pause in the typing. */
const PAUSE_MS = 600;
/** None of these is drawn, so a preview need not wait for them. */
const UNDRAWN = { name: 'draft', version: '1', owner: 'draft', reviewBy: '9999-12-31' };

const bandOf = (name: string, label: string) =>
  Object.entries({ left: 'left', center: 'centre', right: 'right' }).map(([place, word]) => ({
    name: `${name}.${place}`,
    label: `${label}, ${word}`,
  }));

const INPUTS: (JSX.IntrinsicElements['input'] & { label: string })[] = [
  { name: 'name', label: 'Name', required: true, placeholder: 'northfield' },
  { name: 'version', label: 'Version', required: true, defaultValue: '1' },
  { name: 'owner', label: 'Owner', required: true, placeholder: 'Admissions office' },
  { name: 'reviewBy', label: 'Review by', required: true, type: 'date' },
  { name: 'language', label: 'Language', placeholder: 'en-GB' },
  { name: 'colour', label: 'Colour', type: 'color', defaultValue: '#1f3a5f' },
  { name: 'logo', label: 'Logo', type: 'file', accept: LOGO_ENDINGS.join() },
  { name: 'fonts', label: 'Fonts', type: 'file', accept: FONT_ENDINGS.join(), multiple: true },
  { name: 'title', label: 'Title of the PDF' },
  ...bandOf('header', 'Header'),
  ...bandOf('footer', 'Footer'),
  { name: 'watermark', label: 'Watermark' },
  { name: 'cover.title', label: 'Title of the cover' },
];

/** A form that makes a template. `onAdd` says what came of it. */
export function Designer({ onAdd }: { onAdd(form: FormData): Promise<string> }) {
  const { render } = useSession();
  const { run, isBusy, error } = useAction();
  const form = useRef<HTMLFormElement>(null);
  const [edits, setEdits] = useState(0);
  const [draft, setDraft] = useState<FormData>();
  const [outcome, setOutcome] = useState({ edits: -1, text: '' });
  const typed = () => new FormData(form.current as HTMLFormElement);

  useEffect(() => {
    if (edits === 0) return;
    const timer = setTimeout(() => setDraft(formOfTyped(typed(), UNDRAWN)), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [edits]);
  const pdf = useAnswer((signal) => draft && render('templates/previews', { body: draft, signal }), [draft]);

  function add(event: SubmitEvent) {
    event.preventDefault();
    if (isBusy) return;
    setOutcome({ edits, text: '' });
    void run(async () => setOutcome({ edits, text: await onAdd(formOfTyped(typed())) }));
  }
  const isCurrent = outcome.edits === edits;
  return (
    <form
      ref={form}
      class="stack composer designer"
      aria-label="Make a template"
      onInput={() => setEdits((count) => count + 1)}
      onSubmit={add}
      // Enter in a field must not add a version that can never change.
      onKeyDown={(event) => event.key === 'Enter' && isText(event.target) && event.preventDefault()}
    >
      <Card title="Make a template" note="A text may hold {page}, {pages}, {date}, and any {field} that packets give.">
        <div class="picks">
          {INPUTS.map(({ label, ...input }) => (
            <label key={label} class="pick">
              {label}
              <input {...input} />
            </label>
          ))}
          <label class="pick whole">
            Lines of the cover
            <textarea name="cover.lines" rows={3} />
          </label>
        </div>
      </Card>
      {draft && (
        <Card title="Preview">
          <Sheet live={pdf} title="Preview of the template" />
        </Card>
      )}
      {isCurrent && <Failure>{error}</Failure>}
      {isCurrent && outcome.text && (
        <p class="notice good" role="status">
          {outcome.text}
        </p>
      )}
      <div class="actions">
        <button type="submit" class="primary" aria-busy={isBusy}>
          Add this version
        </button>
      </div>
    </form>
  );
}

const isText = (target: EventTarget | null) =>
  target instanceof HTMLInputElement && !['file', 'color'].includes(target.type);
