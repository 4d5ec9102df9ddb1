import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'xmlbuilder2';

const [LABELS, PANEL, ROW, TOP] = [220, 280, 24, 56];

/** Draws each series as bars, in multiples of its first value. */
export function drawChart(names: string[], series: Record<string, number[]>): void {
  const [width, height] = [
    LABELS + PANEL * Object.keys(series).length,
    TOP + ROW * names.length + 8,
  ];
  const svg = create().ele('http://www.w3.org/2000/svg', 'svg', {
    width,
    height,
    'font-family': 'sans-serif',
    'font-size': 13,
  });
  const text = (x: number, y: number, words: string, more = {}) =>
    svg.ele('text', { x, y, ...more }).txt(words);
  svg.ele('rect', { width, height, fill: 'white' });
  text(8, 20, 'Time for one call, in multiples of the floor. Shorter is better.', {
    'font-weight': 'bold',
  });
  names.forEach((name, row) =>
    text(LABELS - 8, TOP + row * ROW + 13, name, { 'text-anchor': 'end' }),
  );

  Object.entries(series).forEach(([title, values], panel) => {
    const x = LABELS + panel * PANEL;
    text(x, TOP - 10, title, { 'font-weight': 'bold' });
    values.forEach((value, row) => {
      const [y, length] = [
        TOP + row * ROW,
        Math.ceil((value / Math.max(...values)) * (PANEL - 60)),
      ];
      svg.ele('rect', {
        x,
        y,
        width: length,
        height: 17,
        fill: names[row] === 'toolbind' ? '#0b6bcb' : '#b0b7bf',
      });
      text(x + length + 5, y + 13, `${(value / values[0]!).toFixed(1)}x`);
    });
  });
  writeFileSync(
    join(__dirname, '../../docs/benchmarks.svg'),
    `${svg.end({ prettyPrint: true, headless: true })}\n`,
  );
}
