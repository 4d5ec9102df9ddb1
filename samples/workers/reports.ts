import { setTimeout as delay } from 'node:timers/promises';
import { Context, Parallel, Param, Tool, ToolContext } from 'toolbind';

export interface Tenant {
  tenant: string;
}

/** It knows nothing of queues, and runs as it is in either process. */
export class Reports {
  @Tool('Builds the sales report of one region.')
  @Parallel()
  async buildReport(
    @Param('region') region: string,
    @Context() { state, signal, progress }: ToolContext<Tenant>,
  ): Promise<string> {
    progress({ progress: 0, message: `${region} started in process ${process.pid}` });
    await delay(300, undefined, { signal });
    return `The ${region} report of ${state.tenant} is ready.`;
  }

  @Tool('Publishes the reports that have been built.')
  publish(@Context() { state }: ToolContext<Tenant>): string {
    return `Published for ${state.tenant}.`;
  }
}
