export const median = (values: readonly number[]) =>
  [...values].sort((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;

export async function elapsed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Milliseconds of CPU time on all threads, which other work on the machine disturbs less. */
export async function cpuTime(work: () => unknown): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/** The median of each measurement, taken in turns so that all meet the same machine. */
export async function interleaved(
  rounds: number,
  measurements: (() => number | Promise<number>)[],
): Promise<number[]> {
  const samples = measurements.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, measure] of measurements.entries()) samples[index]?.push(await measure());
  }
  return samples.map(median);
}

export function printTable(title: string, [head = [], ...rows]: string[][]): void {
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`\n## ${title}\n\n${lines.join('\n')}`);
}
