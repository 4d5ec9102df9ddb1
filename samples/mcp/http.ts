import { createServer, type Server } from 'node:http';
import { type Dispatcher, ExecutionMode } from 'toolbind';
import { createHttpHandler } from 'toolbind/mcp';

export interface User {
  id: string;
  mayWrite: boolean;
}

/** An MCP server on which every user has their own state, order of calls and set of tools. */
export function createToolServer(
  dispatcher: Dispatcher,
  findUser: (authorization: string | undefined) => Promise<User | undefined>,
): Server {
  const handler = createHttpHandler(dispatcher, {
    async authenticate(request) {
      const user = await findUser(request.headers.authorization);
      if (!user) return undefined;
      return {
        conversationId: user.id,
        state: { user },
        tools: (tool) => user.mayWrite || tool.executionMode === ExecutionMode.Parallel,
      };
    },
  });
  return createServer(handler);
}
