// Gives Swagger UI's page the landmark, labels and focus stops that a screen reader and a keyboard need.
function mend() {
  const all = (selector) => document.querySelectorAll(selector);
  for (const part of all('.information-container')) part.role = 'banner';
  for (const part of all('.scheme-container')) Object.assign(part, { role: 'region', ariaLabel: 'Authorization' });
  for (const part of all('section.models')) part.ariaLabel = 'Schemas';
  for (const heading of all('h3.opblock-tag')) heading.ariaLevel = '2';
  for (const heading of all('.opblock :is(h4, h5), .models h4')) heading.ariaLevel = '3';
  for (const text of all('pre.microlight, pre.curl')) text.tabIndex = 0;
  for (const field of all('.opblock :is(input, textarea, select):not([aria-label])'))
    field.ariaLabel = field.closest('tr')?.querySelector('.parameter__name')?.firstChild?.textContent ?? 'Request body';
}
new MutationObserver(mend).observe(document.documentElement, { childList: true, subtree: true });
