import { useLayoutEffect, useRef } from 'preact/hooks';

/** Shows a secret that was just made, selected and ready to copy. */
export function Secret({ label, value, onDone }: { label: string; value: string; onDone(): void }) {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.focus(), [value]);
  function done() {
    field.current?.closest('section')?.querySelector<HTMLElement>('form input')?.focus();
    onDone();
  }
  return (
    <div class="notice good secret">
      <label>
        {label}
        <input ref={field} readOnly value={value} onFocus={(event) => event.currentTarget.select()} />
      </label>
      <div class="actions">
        <span>Copy it now. This page will not show it again.</span>
        <button type="button" onClick={done}>
          Done
        </button>
      </div>
    </div>
  );
}
