// The tools that the official MCP conformance suite calls, under the names that it expects.
import { setTimeout as pause } from 'node:timers/promises';
import {
  Context,
  Dispatcher,
  Tool,
  ToolContent,
  ToolContext,
  ToolError,
  ToolInfo,
  ToolRegistry,
} from 'toolbind';
import { Questions } from './conformance-questions';

const PIXEL = {
  type: 'image',
  mimeType: 'image/png',
  data: 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==',
} as const;
const SILENCE = 'UklGRigAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQQAAAAAAAAA';
const NOTE = { uri: 'test://note', mimeType: 'text/plain', text: 'Leave it at the door.' };

class Conformance {
  @Tool({ name: 'test_simple_text', description: 'Returns a line of text.' })
  text(): string {
    return 'A line of text.';
  }

  @Tool({ name: 'test_image_content', description: 'Returns an image of one pixel.' })
  image(): ToolContent {
    return new ToolContent(PIXEL);
  }

  @Tool({ name: 'test_audio_content', description: 'Returns a moment of silence.' })
  audio(): ToolContent {
    return new ToolContent({ type: 'audio', mimeType: 'audio/wav', data: SILENCE });
  }

  @Tool({ name: 'test_embedded_resource', description: 'Returns a note as a resource.' })
  resource(): ToolContent {
    return new ToolContent({ type: 'resource', resource: NOTE });
  }

  @Tool({ name: 'test_multiple_content_types', description: 'Returns three kinds of content.' })
  mixed(): ToolContent {
    return new ToolContent('A pixel and a note:', PIXEL, { type: 'resource', resource: NOTE });
  }

  @Tool({ name: 'test_error_handling', description: 'Fails every time.' })
  fail(): never {
    throw new ToolError('This tool always fails.');
  }

  @Tool({ name: 'test_tool_with_progress', description: 'Reports its progress three times.' })
  async work(@Context() context: ToolContext): Promise<string> {
    for (const progress of [0, 50, 100]) {
      context.progress({ progress, total: 100 });
      await pause(50);
    }
    return 'Done.';
  }
}

const contact = new ToolInfo('json_schema_2020_12_tool', 'Takes a contact and returns it.', {
  $schema: 'https://json-schema.org/draft/2020-12/schema',
  type: 'object',
  $defs: {
    address: {
      $anchor: 'addressDef',
      type: 'object',
      properties: { street: { type: 'string' }, city: { type: 'string' } },
    },
  },
  properties: {
    name: { type: 'string' },
    address: { $ref: '#/$defs/address' },
    contactMethod: { type: 'string', enum: ['phone', 'email'] },
    phone: { type: 'string' },
    email: { type: 'string' },
  },
  allOf: [{ anyOf: [{ required: ['phone'] }, { required: ['email'] }] }],
  if: { properties: { contactMethod: { const: 'phone' } }, required: ['contactMethod'] },
  then: { required: ['phone'] },
  else: { required: ['email'] },
  additionalProperties: false,
});

const regional = new ToolInfo('test_custom_header', 'Takes a region that a header repeats.', {
  type: 'object',
  properties: { region: { type: 'string', 'x-mcp-header': 'Region' } },
});

export default new Dispatcher({
  registry: ToolRegistry.of(Conformance, Questions)
    .register(contact, (args) => args)
    .register(regional, (args) => args),
});
