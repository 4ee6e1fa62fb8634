import type { Image } from '../images/image.ts';
import type { Typeface } from '../text/typeface.ts';
import type { Design } from './design.ts';
import type { Colour } from './paint.ts';

/** A template made ready to draw with. Any number of documents can use it. */
export interface Brand {
  design: Design;
  typeface: Typeface;
  colour: Colour;
  logo: Image | undefined;
}
