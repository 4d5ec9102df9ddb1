import type { Middleware, ToolResult } from 'toolbind';

const WIDTH = 48;

/** Records when each call ran, and draws that. */
export class Timeline {
  private readonly spans = new Map<string, [number, number]>();

  readonly middleware: Middleware = async (_call, context, next) => {
    const start = performance.now();
    const result = await next();
    this.spans.set(context.callId, [start, performance.now()]);
    return result;
  };

  draw(results: readonly ToolResult[]): string {
    const times = [...this.spans.values()].flat();
    const [first, last] = [Math.min(...times), Math.max(...times)];
    const column = (time: number) => Math.round(((time - first) / (last - first)) * WIDTH);
    const rows = results.map((result) => {
      const [from = 0, to = 0] = this.spans.get(result.id)?.map(column) ?? [];
      const bar = (' '.repeat(from) + '█'.repeat(to - from)).padEnd(WIDTH);
      const outcome = result.status === 'error' ? result.error.code : result.status;
      return `${result.name.padEnd(11)}|${bar}| ${outcome}`;
    });
    return [
      ...rows,
      `${' '.repeat(12)}0${`${Math.round(last - first)} ms`.padStart(WIDTH - 1)}`,
    ].join('\n');
  }
}
