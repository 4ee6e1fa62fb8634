import { useId } from 'preact/hooks';
import type { Template } from '../../../src/core/api/resources.ts';
import { useLive } from '../../live.ts';
import { Card, Failure } from '../../parts/layout.tsx';
import { blanksIn, type Choices, columnFor, columnNamed, type Mailing, placeOf, TEMPLATE } from './mailing.ts';

interface SelectProps {
  label: string;
  hint?: string | undefined;
  value: string;
  /** The words for choosing nothing, if that is possible. */
  none?: string | undefined;
  options: string[];
  nameOf?(option: string): string | undefined;
  onChange(value: string): void;
}

export function Select({ label, hint, value, none, options, nameOf, onChange }: SelectProps) {
  const id = useId();
  return (
    <div class="pick">
      <label for={id}>{label}</label>
      <select
        id={id}
        aria-describedby={`${id}-hint`}
        value={value}
        onChange={(event) => onChange(event.currentTarget.value)}
      >
        {none && <option value="">{none}</option>}
        {options.map((option) => (
          <option key={option} value={option}>
            {nameOf?.(option) ?? option}
          </option>
        ))}
      </select>
      <small id={`${id}-hint`}>{hint}</small>
    </div>
  );
}

interface StepProps {
  mailing: Mailing;
  onChange(changes: Partial<Choices>): void;
}

/** `examples` has the first row's cell of each column. */
export function Matches({ mailing, examples, onChange }: StepProps & { examples: Map<string, string> }) {
  const owners = [
    ...mailing.enclosures.map(({ file, inspection }) => ({ owner: file.name, blanks: blanksIn(inspection) })),
    { owner: TEMPLATE, blanks: mailing.templateBlanks },
  ].filter(({ blanks }) => blanks.length > 0);
  return (
    <>
      {owners.map(({ owner, blanks }) => (
        <Card key={owner} title={`Columns for ${owner === TEMPLATE ? 'the template' : owner}`}>
          <div class="picks">
            {blanks.map((blank) => {
              const column = columnFor(mailing, owner, blank);
              const example = examples.get(column);
              const isBound = column && !blank.canBeEmpty && columnNamed(mailing.columns, blank.name);
              return (
                <Select
                  key={blank.name}
                  label={blank.label}
                  hint={example && `First row: ${example}`}
                  value={column}
                  none={isBound ? undefined : (blank.otherwise ?? 'Choose a column')}
                  options={mailing.columns}
                  onChange={(chosen) => onChange({ matches: { ...mailing.matches, [placeOf(owner, blank)]: chosen } })}
                />
              );
            })}
          </div>
        </Card>
      ))}
    </>
  );
}

export function Recipients({ mailing, onChange }: StepProps) {
  const column = (choice: 'key' | 'person' | 'address', label: string, hint: string, none = 'Choose a column') => (
    <Select
      {...{ label, hint, none }}
      value={mailing[choice]}
      options={mailing.columns}
      onChange={(chosen) => onChange({ [choice]: chosen })}
    />
  );
  return (
    <Card title="Recipients">
      <div class="picks">
        {column('key', 'Key column', 'Rows with the same key make one mail.')}
        {column('address', 'Address column', 'Where each mail goes.')}
        {column('person', 'Person column', 'Whom it is about, to find or erase it by.', 'None')}
      </div>
    </Card>
  );
}

export function Mail({ mailing, onChange }: StepProps) {
  const { value, error } = useLive<{ templates: Template[] }>('templates', 60);
  const text = (choice: 'name' | 'subject' | 'message') => ({
    value: mailing[choice],
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onChange({ [choice]: currentTarget.value }),
  });
  return (
    <Card title="The mail">
      <Failure>{error}</Failure>
      <div class="picks">
        <label class="pick">
          Name of this mailing
          <input {...text('name')} />
          <small>Nobody gets a mailing of the same name twice.</small>
        </label>
        <Select
          label="Template"
          hint="The letterhead of each page."
          value={mailing.template}
          none="None"
          options={value?.templates.map(({ name, version }) => `${name}@${version}`) ?? []}
          onChange={(template) => onChange({ template })}
        />
        <label class="whole">
          Subject line
          <input {...text('subject')} />
        </label>
        <label class="whole">
          Message
          <textarea rows={4} {...text('message')} />
          <small>In both, a column’s name in braces, such as {`{${mailing.columns[0]}}`}, stands for its cell.</small>
        </label>
        <label class="choice whole">
          <input
            type="checkbox"
            checked={mailing.attach}
            onChange={(event) => onChange({ attach: event.currentTarget.checked })}
          />
          Attach the PDF, in place of a link to it
        </label>
      </div>
    </Card>
  );
}
