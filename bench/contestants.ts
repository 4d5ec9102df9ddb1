import { tool as langchainTool } from '@langchain/core/tools';
import { Client } from '@modelcontextprotocol/client';
import { InMemoryTransport, McpServer } from '@modelcontextprotocol/server';
import { RunContext, setTracingDisabled, tool as agentsTool } from '@openai/agents';
import { generateText, tool as aiTool } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import Ajv from 'ajv/dist/2020';
import { plainToInstance } from 'class-transformer';
import { validate } from 'class-validator';
import { Dispatcher } from 'toolbind';
import { z } from 'zod';
import { ABOUT, serviceOf } from './declare';
import type { Workload } from './workloads';

/** From argument text to result text. */
export type Call = (text: string) => Promise<unknown>;

export interface Contestant {
  name: string;
  /** Calls per `Call`, for a framework that can only be entered with a whole reply. */
  batch?: number;
  prepare: (workload: Workload, batch?: number) => Call | Promise<Call>;
}

setTracingDisabled(true);

const byHand = (
  name: string,
  reader: (workload: Workload) => (value: unknown) => unknown,
): Contestant => ({
  name,
  prepare(workload) {
    const read = reader(workload);
    return async (text) => JSON.stringify(await workload.handler(read(JSON.parse(text)) as never));
  },
});

export const floor = byHand('Floor: parse, call, stringify', () => (value) => value);

let declared = 0;

export const toolbind: Contestant = {
  name: 'toolbind',
  prepare({ dto, handler }) {
    const name = `measured${declared++}`;
    serviceOf(name, dto, handler);
    const dispatcher = new Dispatcher();
    return async (text) =>
      (await dispatcher.dispatch([{ id: 'c1', name, arguments: text }]))[0]?.text;
  },
};

/** What a call costs without its batch, order, timeout and context. */
const readerAlone: Contestant = {
  name: "toolbind's validation alone",
  prepare({ dto, handler }) {
    const name = `measured${declared++}`;
    serviceOf(name, dto, handler);
    const { registry, limits } = new Dispatcher();
    const tool = registry.find(name)!.tool();
    return async (text) => JSON.stringify(await handler(tool.read(text, limits) as never));
  },
};

export const peers: Contestant[] = [
  readerAlone,
  byHand('Ajv by hand', ({ zod }) => {
    const valid = new Ajv().compile(z.toJSONSchema(zod));
    return (value) => {
      if (!valid(value)) throw new Error('invalid');
      return value;
    };
  }),
  byHand(
    'zod by hand',
    ({ zod }) =>
      (value) =>
        zod.parse(value),
  ),
  {
    name: 'plainToInstance + validate',
    prepare:
      ({ dto, handler }) =>
      async (text) => {
        const instance = plainToInstance(dto, JSON.parse(text) as object);
        const errors = await validate(instance, { whitelist: true, forbidNonWhitelisted: true });
        return errors.length > 0 ? 'invalid' : JSON.stringify(await handler(instance as never));
      },
  },
  {
    name: 'OpenAI Agents',
    prepare({ name, zod, handler }) {
      const tool = agentsTool({
        name,
        description: ABOUT,
        parameters: zod,
        execute: (args) => handler(args as never),
      });
      const context = new RunContext();
      return async (text) => JSON.stringify(await tool.invoke(context, text));
    },
  },
  {
    name: 'AI SDK',
    batch: 50,
    prepare({ name, zod, handler }, batch = 1) {
      const tools = {
        [name]: aiTool({ inputSchema: zod, execute: (args) => handler(args as never) }),
      };
      return async (input) => {
        const { toolResults } = await generateText({
          model: scriptedModel(name, input, batch),
          tools,
          prompt: '.',
        });
        return toolResults.map(({ output }) => JSON.stringify(output))[0];
      };
    },
  },
  {
    name: 'LangChain',
    prepare({ name, zod, handler }) {
      const tool = langchainTool((args) => handler(args as never), {
        name,
        description: ABOUT,
        schema: zod,
      });
      return async (text) =>
        (await tool.invoke({ type: 'tool_call', id: 'c1', name, args: JSON.parse(text) })).content;
    },
  },
  {
    name: 'MCP SDK (in-memory round trip)',
    async prepare({ name, zod, handler }) {
      const identity = { name: 'bench', version: '1.0.0' };
      const [server, client] = [new McpServer(identity), new Client(identity)];
      server.registerTool(name, { description: ABOUT, inputSchema: zod }, async (args) => ({
        content: [{ type: 'text', text: JSON.stringify(await handler(args as never)) }],
      }));
      const [near, far] = InMemoryTransport.createLinkedPair();
      await Promise.all([server.connect(far), client.connect(near)]);
      return async (text) => {
        const [part] = (await client.callTool({ name, arguments: JSON.parse(text) })).content;
        return part?.type === 'text' && part.text;
      };
    },
  },
];

function scriptedModel(toolName: string, input: string, calls: number) {
  return new MockLanguageModelV4({
    doGenerate: {
      content: Array.from({ length: calls }, (_, n) => ({
        type: 'tool-call',
        toolCallId: `c${n}`,
        toolName,
        input,
      })),
      finishReason: { unified: 'tool-calls', raw: undefined },
      usage: {
        inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 },
      },
      warnings: [],
    },
  });
}
