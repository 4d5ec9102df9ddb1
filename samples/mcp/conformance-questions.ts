// The tools with which the official MCP conformance suite tests questions and approvals.
import { Context, type JsonSchema, Param, type Question, Tool, ToolContext } from 'toolbind';

const form = (properties: Record<string, JsonSchema>): JsonSchema => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
});

const titled = (...values: string[]) => values.map((value) => ({ const: value, title: value }));

const askName = (): Question => ({
  message: 'What is your name?',
  schema: { ...form({ name: { type: 'string' } }), title: 'user_name' },
});

const DEFAULTS = form({
  name: { type: 'string', default: 'John Doe' },
  age: { type: 'integer', default: 30 },
  score: { type: 'number', default: 95.5 },
  status: { type: 'string', enum: ['active', 'inactive', 'pending'], default: 'active' },
  verified: { type: 'boolean', default: true },
});

const CHOICES = form({
  untitledSingle: { type: 'string', enum: ['option1', 'option2'] },
  titledSingle: { type: 'string', oneOf: titled('value1', 'value2') },
  legacyEnum: { type: 'string', enum: ['opt1', 'opt2'], enumNames: ['One', 'Two'] },
  untitledMulti: { type: 'array', items: { type: 'string', enum: ['option1', 'option2'] } },
  titledMulti: { type: 'array', items: { anyOf: titled('value1', 'value2') } },
});

export class Questions {
  @Tool({
    name: 'test_elicitation',
    description: 'Asks for an account.',
    ask: ({ message }: { message: string }) => ({
      message,
      schema: form({ username: { type: 'string' }, email: { type: 'string', format: 'email' } }),
    }),
  })
  account(@Param('message') _message: string, @Context() context: ToolContext): unknown {
    return context.answer;
  }

  @Tool({
    name: 'test_elicitation_sep1034_defaults',
    description: 'Asks for values that have defaults.',
    ask: () => ({ message: 'Are these right?', schema: DEFAULTS }),
  })
  defaults(@Context() context: ToolContext): unknown {
    return context.answer;
  }

  @Tool({
    name: 'test_elicitation_sep1330_enums',
    description: 'Asks for each kind of choice.',
    ask: () => ({ message: 'Which ones?', schema: CHOICES }),
  })
  choices(@Context() context: ToolContext): unknown {
    return context.answer;
  }

  @Tool({
    name: 'test_input_required_result_elicitation',
    description: 'Asks for a name.',
    ask: askName,
  })
  name(@Context() context: ToolContext): unknown {
    return context.answer;
  }

  @Tool({
    name: 'test_input_required_result_multi_round',
    description: 'Asks for a name, and then for approval.',
    ask: askName,
    approval: true,
  })
  nameAndApproval(@Context() context: ToolContext): unknown {
    return context.answer;
  }

  @Tool({
    name: 'test_input_required_result_request_state',
    description: 'Needs approval.',
    approval: true,
  })
  approved(): string {
    return 'state-ok';
  }

  @Tool({
    name: 'test_input_required_result_tampered_state',
    description: 'Needs approval, which a changed state cannot give.',
    approval: true,
  })
  tampered(): string {
    return 'Approved.';
  }
}
