import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useAction } from '../live.ts';
import { Failure } from './layout.tsx';

interface AskProps<Facts, Result> {
  /** Of the button that opens it. */
  label: string;
  title: string;
  /** Of the button that says yes. */
  verb: string;
  isFinal?: boolean;
  /** It is the page's next step. */
  isPrimary?: boolean;
  isDisabled?: boolean;
  /** Of the button that says no, where "Cancel" would be unclear. */
  refusal?: string;
  /** Finds out what the question has to show. If that fails, it cannot be answered with yes. */
  prepare?(): Promise<Facts>;
  /** Gets the values of the named fields among the children. */
  onYes(values: Record<string, string>): Promise<Result>;
  /** Called once the question has closed, so that it can move the focus. */
  onDone?(result: Result): void;
  children(facts: Facts): ComponentChildren;
}

/** A button that asks before it acts. */
export function Ask<Facts = undefined, Result = unknown>(props: AskProps<Facts, Result>) {
  const {
    label,
    title,
    verb,
    isFinal,
    isPrimary,
    isDisabled,
    refusal = 'Cancel',
    prepare,
    onYes,
    onDone,
    children,
  } = props;
  const { run, isBusy, error } = useAction();
  const [known, setKnown] = useState<{ facts: Facts }>();
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  // Closing the question would not stop the action, and would hide its failure.
  const isActing = isBusy && known !== undefined;

  // The fields appear after the question has opened, and so missed its focus.
  useLayoutEffect(() => dialog.current?.querySelector<HTMLElement>('input, select')?.focus(), [known]);

  function open() {
    setKnown(prepare ? undefined : { facts: undefined as Facts });
    dialog.current?.showModal();
    if (prepare) void run(async () => setKnown({ facts: await prepare() }));
  }
  function answer(event: SubmitEvent) {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    if (isBusy || !known) return;
    void run(async () => {
      const result = await onYes(Object.fromEntries(new FormData(form)) as Record<string, string>);
      dialog.current?.close();
      onDone?.(result);
    });
  }
  return (
    <>
      <button
        type="button"
        class={isPrimary ? 'primary' : isFinal ? 'danger' : ''}
        disabled={isDisabled}
        onClick={open}
      >
        {label}
      </button>
      <dialog
        ref={dialog}
        aria-labelledby={heading}
        onClose={() => dialog.current?.open || setKnown(undefined)}
        onCancel={(event) => isActing && event.preventDefault()}
      >
        <form onSubmit={answer} aria-busy={isBusy}>
          <h2 id={heading}>{title}</h2>
          {known && children(known.facts)}
          <Failure>{error}</Failure>
          <div class="actions">
            <button type="button" disabled={isActing} onClick={() => dialog.current?.close()}>
              {refusal}
            </button>
            <button type="submit" class={isFinal ? 'primary danger' : 'primary'} disabled={!known} aria-busy={isActing}>
              {verb}
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}
