import MarkdownIt from 'markdown-it';

/** The runbook as a page that the dashboard's alerts link to. */
export function runbookPage(source) {
  const markdown = new MarkdownIt();
  const { rules } = markdown.renderer;
  rules.heading_open = (tokens, index) => {
    const id = tokens[index + 1].content.toLowerCase().replace(/[^\w ]/g, '');
    return `<${tokens[index].tag} id="${id.replaceAll(' ', '-')}">`;
  };
  // The manual's other pages are not served, so a link to one becomes its text and that page's name.
  let href;
  rules.link_open = (tokens, index) => {
    href = markdown.utils.escapeHtml(tokens[index].attrGet('href'));
    return href.startsWith('#') ? `<a href="${href}">` : '';
  };
  rules.link_close = () => (href.startsWith('#') ? '</a>' : ` (${href.split('#')[0]} in the manual)`);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Runbook · Chancery</title>
<link rel="icon" href="icon.svg">
<link rel="stylesheet" href="main.css">
<main class="runbook">${markdown.render(source)}</main>
</html>
`;
}
