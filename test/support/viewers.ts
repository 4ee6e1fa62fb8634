import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { init } from '@embedpdf/pdfium';
import { PATH } from './programs.ts';

// A PDF's pages as two viewers draw them. A picture is `{ width, height, pixels }`, in grey, from the top left.

const wasmBinary = readFileSync(createRequire(import.meta.url).resolve('@embedpdf/pdfium/pdfium.wasm'));
const library = await init({ wasmBinary });
library.PDFiumExt_Init();

const WITH_ANNOTATIONS = 1;
const WHITE = 0xffffffff;

export function poppler(bytes, { resolution = 72, password = '' } = {}) {
  const options = ['-gray', '-cropbox', '-r', String(resolution), '-upw', password, '-opw', password, '-'];
  const { stdout, stderr, status } = spawnSync('pdftoppm', options, {
    input: bytes,
    env: { PATH },
    maxBuffer: 2 ** 28,
  });
  if (status !== 0) throw new Error(`pdftoppm could not draw the PDF: ${stderr}`);
  const pictures = [];
  for (let at = 0; at < stdout.length; ) {
    const [header, ...size] = /^P5\n(\d+) (\d+)\n255\n/.exec(stdout.toString('latin1', at, at + 30));
    const [width, height] = size.map(Number);
    at += header.length + width * height;
    pictures.push({ width, height, pixels: stdout.subarray(at - width * height, at) });
  }
  return pictures;
}

/** As Chrome does it: the page with its annotations, then the fields from the form-fill environment. */
export function pdfium(bytes, { resolution = 72, password = '' } = {}) {
  const { malloc, free } = library.pdfium.wasmExports;
  const address = malloc(bytes.length);
  library.pdfium.HEAPU8.set(bytes, address);
  const document = library.FPDF_LoadMemDocument(address, bytes.length, password);
  if (!document) throw new Error(`PDFium could not open the PDF: error ${library.FPDF_GetLastError()}`);
  const callbacks = library.PDFiumExt_OpenFormFillInfo();
  const form = library.PDFiumExt_InitFormFillEnvironment(document, callbacks);
  const pictures = Array.from({ length: library.FPDF_GetPageCount(document) }, (_, index) => {
    const page = library.FPDF_LoadPage(document, index);
    library.FORM_OnAfterLoadPage(page, form);
    const picture = drawPage(page, form, resolution / 72);
    library.FORM_OnBeforeClosePage(page, form);
    library.FPDF_ClosePage(page);
    return picture;
  });
  library.PDFiumExt_ExitFormFillEnvironment(form);
  library.PDFiumExt_CloseFormFillInfo(callbacks);
  library.FPDF_CloseDocument(document);
  free(address);
  return pictures;
}

function drawPage(page, form, scale) {
  const sides = [library.FPDF_GetPageWidthF(page), library.FPDF_GetPageHeightF(page)];
  const [width, height] = sides.map((side) => Math.ceil(side * scale));
  const bitmap = library.FPDFBitmap_Create(width, height, 0);
  library.FPDFBitmap_FillRect(bitmap, 0, 0, width, height, WHITE);
  library.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, WITH_ANNOTATIONS);
  library.FPDF_FFLDraw(form, bitmap, page, 0, 0, width, height, 0, WITH_ANNOTATIONS);
  const bgrx = library.pdfium.HEAPU8.subarray(library.FPDFBitmap_GetBuffer(bitmap));
  const pixels = Buffer.alloc(width * height);
  for (let at = 0; at < pixels.length; at++) {
    pixels[at] = (28 * bgrx[4 * at] + 151 * bgrx[4 * at + 1] + 77 * bgrx[4 * at + 2]) >> 8;
  }
  library.FPDFBitmap_Destroy(bitmap);
  return { width, height, pixels };
}

export const VIEWERS = { poppler, pdfium };

/** How much ink a box holds, in black pixels. The box is a rectangle of a PDF that was drawn at 72 to the inch. */
export function inkIn({ width, height, pixels }, [left, bottom, right, top] = [0, 0, width, height]) {
  let ink = 0;
  for (let y = height - top; y < height - bottom; y++) {
    for (let x = left; x < right; x++) ink += 255 - pixels[y * width + x];
  }
  return ink / 255;
}

/** How unlike two pictures are in their most unlike square of `side` pixels, from 0 to 1. */
export function difference(one, other, side = 4) {
  if (one.width !== other.width || one.height !== other.height) return 1;
  if (one.pixels.equals(other.pixels)) return 0;
  const across = Math.ceil(one.width / side);
  const squares = new Int32Array(across * Math.ceil(one.height / side));
  for (let at = 0; at < one.pixels.length; at++) {
    const [x, y] = [at % one.width, Math.floor(at / one.width)];
    squares[Math.floor(y / side) * across + Math.floor(x / side)] += one.pixels[at] - other.pixels[at];
  }
  return squares.reduce((most, sum) => Math.max(most, Math.abs(sum)), 0) / (side * side * 255);
}

/** Averages a region, given as shares of the picture from its top left, onto a grid that is `coarseness` times coarser. */
export function resampled({ width, height, pixels }, [left, top, right, bottom], coarseness) {
  const [across, down] = [width, height].map((side) => Math.ceil(side / coarseness));
  const result = Buffer.alloc(across * down);
  const [stepX, stepY] = [((right - left) * width) / across, ((bottom - top) * height) / down];
  for (let cell = 0; cell < result.length; cell++) {
    const [x0, y0] = [left * width + (cell % across) * stepX, top * height + Math.floor(cell / across) * stepY];
    let ink = 0;
    for (let y = Math.floor(y0); y < Math.min(y0 + stepY, height); y++) {
      for (let x = Math.floor(x0); x < Math.min(x0 + stepX, width); x++) {
        const share = (Math.min(x + 1, x0 + stepX) - Math.max(x, x0)) * (Math.min(y + 1, y0 + stepY) - Math.max(y, y0));
        ink += share * (255 - pixels[y * width + x]);
      }
    }
    result[cell] = 255 - Math.round(ink / (stepX * stepY));
  }
  return { width: across, height: down, pixels: result };
}
