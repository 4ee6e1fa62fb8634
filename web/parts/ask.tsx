import type { ComponentChildren } from 'preact';
import { useId, useRef, useState } from 'preact/hooks';
import { useAction } from '../live.ts';
import { Failure } from './layout.tsx';

interface AskProps<Facts> {
  /** Of the button that opens it. */
  label: string;
  title: string;
  /** Of the button that says yes. */
  verb: string;
  isFinal?: boolean;
  /** Finds out what the question has to show. If that fails, it cannot be answered with yes. */
  prepare?(): Promise<Facts>;
  /** Gets the values of the named fields among the children. */
  onYes(values: Record<string, string>): Promise<unknown>;
  children(facts: Facts): ComponentChildren;
}

/** A button that asks before it acts. */
export function Ask<Facts = undefined>({ label, title, verb, isFinal, prepare, onYes, children }: AskProps<Facts>) {
  const { run, isBusy, error } = useAction();
  const [known, setKnown] = useState<{ facts: Facts }>();
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();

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
      await onYes(Object.fromEntries(new FormData(form)) as Record<string, string>);
      form.reset();
      dialog.current?.close();
    });
  }
  return (
    <>
      <button type="button" class={isFinal ? 'danger' : ''} onClick={open}>
        {label}
      </button>
      <dialog ref={dialog} aria-labelledby={heading}>
        <form onSubmit={answer} aria-busy={isBusy}>
          <h2 id={heading}>{title}</h2>
          {known && children(known.facts)}
          <Failure>{error}</Failure>
          <div class="actions">
            <button type="button" onClick={() => dialog.current?.close()}>
              Cancel
            </button>
            <button type="submit" class={isFinal ? 'primary danger' : 'primary'} disabled={!known}>
              {verb}
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}
