const REGIONS = 'dialog[open], .card, main';

/**
 * A browser drops the focus when its control is disabled or removed, and the keyboard then starts again at the top.
 * This holds it in the region around that control, and gives it back if the control returns.
 */
export function keepFocus(): void {
  let control: HTMLElement | undefined;
  let around: HTMLElement[] = [];
  let holder: HTMLElement | undefined;

  document.addEventListener('focusin', (event) => {
    if (event.target === holder) return;
    [control, ...around] = event.composedPath().filter((node) => node instanceof HTMLElement);
    holder = undefined;
  });
  new MutationObserver(() => {
    const active = document.activeElement;
    if (!control || (active !== document.body && active !== control && active !== holder)) return;
    if (control.checkVisibility() && !control.matches(':disabled')) {
      if (holder) control.focus({ preventScroll: true });
      return;
    }
    holder = around.find((node) => node.isConnected && node.matches(REGIONS));
    holder?.setAttribute('tabindex', '-1');
    holder?.focus({ preventScroll: true });
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ['disabled', 'open'] });
}
