import { Document } from '../../core/pdf/document/document.ts';
import type { PdfReader } from '../../core/pdf/file/reader.ts';
import { calculate } from '../../core/pdf/forms/calculate.ts';
import { asksForRedrawing, fieldsOf, formOf } from '../../core/pdf/forms/fields.ts';
import { fieldsNamed } from '../../core/pdf/loss.ts';
import { endRedrawing, settleForm } from '../../core/pdf/pades/form.ts';
import { surveyForm } from '../../core/pdf/pades/survey.ts';
import type { Typeface } from '../../core/pdf/text/typeface.ts';

interface FormPlan {
  /** What the signature's update is to do to the form. */
  amend?(document: Document): void;
  warnings: string[];
}

/**
 * For a PDF that is signed as it is, without being rewritten. Its values are never changed. Everything is tried out on
 * `reader`, which is of no use afterwards.
 */
export function planForm(reader: PdfReader, name: string, typeface: Typeface): FormPlan {
  const trial = new Document(reader);
  const plan: FormPlan = { warnings: [] };
  const [undrawn, stale] = [new Set<string>(), new Set<string>()];
  if (asksForRedrawing(trial)) {
    const { isSigned } = surveyForm(trial);
    const isDrawn = settleForm(
      trial,
      typeface,
      (loss, field = '') => void (loss === 'appearance' && undrawn.add(field)),
    );
    if (!isSigned) plan.amend = (document) => settleForm(document, typeface, () => {});
    // To an earlier signature, a new appearance for an old value is tampering.
    else if (!isDrawn && undrawn.size === 0) plan.amend = endRedrawing;
    else
      plan.warnings.push(
        `${name} asks viewers to redraw its form, and its earlier signature forbids mending that. Viewers may differ on its fields and signatures.`,
      );
  }
  if (formOf(trial)?.has('CO')) {
    calculate(trial, fieldsOf(trial), { given: new Set(), changed: new Set() }, (_, field = '') => stale.add(field));
  }
  if (undrawn.size > 0)
    plan.warnings.push(`${name} has text that each viewer draws in its own way: ${fieldsNamed(undrawn)}.`);
  if (stale.size > 0) {
    plan.warnings.push(`${name} is signed as it is, though a calculated value is out of date: ${fieldsNamed(stale)}.`);
  }
  return plan;
}
