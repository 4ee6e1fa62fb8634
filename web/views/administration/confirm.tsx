import type { ComponentChildren } from 'preact';
import { useId, useRef } from 'preact/hooks';
import { useAction } from '../../live.ts';
import { Failure } from '../../parts/layout.tsx';

interface ConfirmProps {
  label: string;
  question: string;
  /** The label of the button that does it. */
  answer: string;
  action(): Promise<unknown>;
  /** What will follow. */
  children: ComponentChildren;
}

/** A table row's button, for what cannot be undone. It goes with its work, so the focus passes to the card's heading. */
export function ConfirmRemoval({ label, question, answer, action, children }: ConfirmProps) {
  const { run, isBusy, error } = useAction();
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();

  function confirm(event: Event) {
    event.preventDefault();
    if (isBusy) return;
    const title = dialog.current?.closest('section')?.querySelector('h2');
    void run(async () => {
      await action();
      dialog.current?.close();
      if (title) Object.assign(title, { tabIndex: -1 }).focus();
    });
  }
  return (
    <>
      <button type="button" class="danger" onClick={() => dialog.current?.showModal()}>
        {label}
      </button>
      <dialog ref={dialog} aria-labelledby={heading}>
        <form onSubmit={confirm}>
          <h2 id={heading}>{question}</h2>
          <p>{children}</p>
          <Failure>{error}</Failure>
          <div class="actions">
            <button type="button" onClick={() => dialog.current?.close()}>
              Keep it
            </button>
            <button type="submit" class="primary danger" aria-busy={isBusy}>
              {answer}
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}
