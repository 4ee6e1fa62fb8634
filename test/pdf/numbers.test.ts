import { expect, test } from 'vitest';
import { pagesOf, viewOf } from '../../src/pdf/document/pages.ts';
import { branded, pages } from './brand/branded.ts';

test.each([
  [{ MediaBox: [0, 0, '1e308', 200] }, [612, 792]],
  [{ MediaBox: [0, 0, '9'.repeat(300), 200] }, [612, 792]],
  [{ MediaBox: [0, 0, 300, '1e-320'] }, [612, 792]],
  [{ UserUnit: '1e308' }, [595, 842]],
  [{ UserUnit: '1e-320' }, [595, 842]],
])('a page with a measure that no reader could hold is branded at the default: %#', async (onPage, [width, height]) => {
  const document = pages({ onPage });
  expect(viewOf(document, pagesOf(document)[0])).toMatchObject({ width, height });
  await branded({ header: 'School', watermark: 'Copy' }, document);
  const stamps = document.decoded(document.stream(pagesOf(document)[0].dict.get('Contents').at(-1)));
  expect(String(stamps)).not.toMatch(/NaN|Infinity|\de[+-]/);
});
