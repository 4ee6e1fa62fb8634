import { useEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { themeChanges } from './theme.tsx';

export interface Line {
  label: string;
  /** The name of a colour in the style sheet. */
  colour: string;
  values: number[];
}

interface PlotProps {
  /** In seconds. */
  times: number[];
  lines: Line[];
  format(value: number): string;
  /** The distances between ticks that are round in this unit. */
  steps: number[];
}

const HEIGHT = 150;
const clockTime = (seconds: number, timeStyle: 'short' | 'medium') =>
  new Date(1000 * seconds).toLocaleTimeString('en-GB', { timeStyle });

/** The legend gives the latest values, or those under the pointer. It is also what a screen reader gets. */
export function Plot(props: PlotProps) {
  const { times, lines, format } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const [pointed, setPointed] = useState<number | undefined>(undefined);
  const data: uPlot.AlignedData = [times, ...lines.map(({ values }) => values)];

  useEffect(() => {
    const element = box.current as HTMLElement;
    const drawn = new uPlot(optionsFor(element, props, setPointed), data, element);
    plot.current = drawn;
    const resizing = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    const redraw = () => drawn.redraw();
    themeChanges.addEventListener('change', redraw);
    return () => {
      themeChanges.removeEventListener('change', redraw);
      resizing.disconnect();
      drawn.destroy();
    };
  }, [lines.map(({ label }) => label).join()]);
  useEffect(() => plot.current?.setData(data), [times]);

  const index = pointed ?? times.length - 1;
  return (
    <div class="plot">
      <div ref={box} aria-hidden="true" />
      <ul class="legend">
        {lines.map(({ label, colour, values }) => (
          <li key={label}>
            <i style={{ background: `var(--${colour})` }} />
            {label} <b>{format(values[index] ?? 0)}</b>
          </li>
        ))}
        {pointed !== undefined && <li>at {clockTime(times[index] ?? 0, 'medium')}</li>}
      </ul>
    </div>
  );
}

function optionsFor(
  element: HTMLElement,
  { lines, format, steps }: PlotProps,
  onPoint: (index: number | undefined) => void,
): uPlot.Options {
  // A canvas cannot read a variable, so an element resolves it for the present theme.
  const paint =
    (name: string, opacity = 1) =>
    () => {
      element.style.color = `var(--${name})`;
      return getComputedStyle(element).color.replace(')', `, ${opacity})`);
    };
  const font = `11px ${getComputedStyle(element).fontFamily}`;
  const axis = { font, stroke: paint('muted'), ticks: { show: false } };
  const timeLabels = (_: uPlot, ticks: number[], _axis: number, _space: number, step: number) =>
    ticks.map((tick) => clockTime(tick, step < 60 ? 'medium' : 'short'));
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [10, 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
    scales: { y: { range: (_, __, most) => [0, Math.max(1, 1.1 * most)] } },
    axes: [
      { ...axis, size: 26, space: 64, grid: { show: false }, values: timeLabels },
      {
        ...axis,
        size: 68,
        space: 28,
        incrs: steps,
        grid: { stroke: paint('line'), width: 1 },
        values: (_, ticks) => ticks.map((tick) => format(tick)),
      },
    ],
    series: [
      {},
      ...lines.map(({ colour }) => ({
        stroke: paint(colour),
        fill: paint(colour, 0.1),
        width: 1.5,
        points: { show: false },
      })),
    ],
  };
}
