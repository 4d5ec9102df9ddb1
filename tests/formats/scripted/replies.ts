// Scripted replies in each provider's wire shape. A turn is `{ text?, calls?, cut?, stop? }`, and a call
// `{ id, name, input }`. `cut` ends the reply at the token limit, and `stop` with that reason.

const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];
const pieces = (call) => halves(JSON.stringify(call.input));

export const SIGNATURE = 'c2lnbmVk';

export const openaiChat = {
  finish: ({ calls = [], cut, stop }) =>
    stop ?? (cut ? 'length' : calls.length ? 'tool_calls' : 'stop'),
  whole(turn) {
    const tool_calls = turn.calls?.map(({ id, name, input }) => ({
      id,
      type: 'function',
      function: { name, arguments: JSON.stringify(input) },
    }));
    const message = { role: 'assistant', content: turn.text ?? null, tool_calls };
    return { choices: [{ index: 0, message, finish_reason: this.finish(turn) }] };
  },
  events(turn) {
    const chunk = (delta, finish_reason = null) => ({
      choices: [{ index: 0, delta, finish_reason }],
    });
    return [
      chunk({ role: 'assistant' }),
      ...(turn.text ? halves(turn.text).map((content) => chunk({ content })) : []),
      ...(turn.calls ?? []).flatMap((call, index) =>
        [
          { id: call.id, type: 'function', function: { name: call.name, arguments: '' } },
          ...pieces(call).map((piece) => ({ function: { arguments: piece } })),
        ].map((delta) => chunk({ tool_calls: [{ index, ...delta }] })),
      ),
      chunk({}, this.finish(turn)),
    ];
  },
};

export const openaiResponses = {
  whole: ({ text, calls = [], cut, stop }) => ({
    id: 'resp_1',
    object: 'response',
    status: stop ?? (cut ? 'incomplete' : 'completed'),
    incomplete_details: cut ? { reason: 'max_output_tokens' } : null,
    output: [
      { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: SIGNATURE },
      ...(text ? [text] : []).map((text) => ({
        type: 'message',
        id: 'msg_1',
        role: 'assistant',
        status: 'completed',
        content: [{ type: 'output_text', text, annotations: [] }],
      })),
      ...calls.map(({ id, name, input, caller }) => ({
        type: 'function_call',
        ...(caller && { caller }),
        id: `fc_${id}`,
        call_id: id,
        name,
        arguments: JSON.stringify(input),
        status: 'completed',
      })),
    ],
  }),
  events(turn) {
    const response = this.whole(turn);
    const started = { ...response, status: 'in_progress', incomplete_details: null, output: [] };
    const itemEvents = (item, output_index) => {
      const isCall = item.type === 'function_call';
      const added = isCall ? { ...item, arguments: '', status: 'in_progress' } : item;
      const type = 'response.function_call_arguments.delta';
      const deltas = isCall ? halves(item.arguments) : [];
      return [
        { type: 'response.output_item.added', output_index, item: added },
        ...deltas.map((delta) => ({ type, output_index, item_id: item.id, delta })),
        { type: 'response.output_item.done', output_index, item },
      ];
    };
    return [
      { type: 'response.created', response: started },
      ...response.output.flatMap(itemEvents),
      { type: `response.${response.status}`, response },
    ].map((event, sequence_number) => ({ ...event, sequence_number }));
  },
};

const stopReason = ({ calls = [], cut, stop }) =>
  stop ?? (cut ? 'max_tokens' : calls.length ? 'tool_use' : 'end_turn');

export const anthropic = {
  whole: (turn) => ({
    id: turn.id ?? 'msg_1',
    type: 'message',
    role: 'assistant',
    content: [
      { type: 'thinking', thinking: 'Hm.', signature: SIGNATURE },
      ...(turn.text ? [{ type: 'text', text: turn.text }] : []),
      ...(turn.calls ?? []).map((call) => ({ type: 'tool_use', ...call })),
    ],
    stop_reason: stopReason(turn),
    ...(turn.container && { container: turn.container }),
    usage: { input_tokens: 1, output_tokens: 1 },
  }),
  events(turn) {
    const message = this.whole(turn);
    const streamed = {
      thinking: ({ thinking, signature }) => [
        { thinking: '', signature: '' },
        { type: 'thinking_delta', thinking },
        { type: 'signature_delta', signature },
      ],
      text: ({ text }) => [{ text: '' }, { type: 'text_delta', text }],
      tool_use: (call) => [
        { input: {} },
        ...pieces(call).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      ],
    };
    return [
      { type: 'message_start', message: { ...message, content: [], stop_reason: null } },
      ...message.content.flatMap((block, index) => {
        const [empty, ...deltas] = streamed[block.type](block);
        return [
          { type: 'content_block_start', index, content_block: { ...block, ...empty } },
          ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
          { type: 'content_block_stop', index },
        ];
      }),
      { type: 'message_delta', delta: { stop_reason: message.stop_reason }, usage: message.usage },
      { type: 'message_stop' },
    ];
  },
};

export const gemini = {
  finish: ({ cut, stop }) => stop ?? (cut ? 'MAX_TOKENS' : 'STOP'),
  parts: ({ text, calls = [] }) => [
    ...(text ? halves(text).map((text) => ({ text })) : []),
    ...calls.map(({ id, name, input }, index) => ({
      functionCall: { id, name, args: input },
      ...(index === 0 && { thoughtSignature: SIGNATURE }),
    })),
  ],
  chunk: (parts, finishReason?) => ({
    candidates: [{ content: { role: 'model', parts }, finishReason }],
  }),
  whole(turn) {
    return this.chunk(this.parts(turn), this.finish(turn));
  },
  events(turn) {
    const last = this.chunk([{ text: '' }], this.finish(turn));
    return [...this.parts(turn).map((part) => this.chunk([part])), last];
  },
};

export const geminiInteractions = {
  whole: ({ text, calls = [], cut, stop }) => ({
    id: 'v1_1',
    status: stop ?? (cut ? 'incomplete' : calls.length ? 'requires_action' : 'completed'),
    steps: [
      { type: 'thought', signature: SIGNATURE },
      ...(text ? [{ type: 'model_output', content: [{ type: 'text', text }] }] : []),
      ...calls.map(({ id, name, input }) => ({
        type: 'function_call',
        id,
        name,
        arguments: input,
      })),
    ],
  }),
  events(turn) {
    const { steps, ...interaction } = this.whole(turn);
    const streamed = {
      thought: ({ type, signature }) => [{ type }, { type: 'thought_signature', signature }],
      model_output: ({ type }) => [
        { type },
        ...halves(turn.text).map((text) => ({ type: 'text', text })),
      ],
      function_call: (step) => [
        { ...step, arguments: {} },
        ...pieces({ input: step.arguments }).map((text) => ({
          type: 'arguments_delta',
          arguments: text,
        })),
      ],
    };
    return [
      { event_type: 'interaction.created', interaction: { ...interaction, status: 'in_progress' } },
      ...steps.flatMap((whole, index) => {
        const [step, ...deltas] = streamed[whole.type](whole);
        return [
          { event_type: 'step.start', index, step },
          ...deltas.map((delta) => ({ event_type: 'step.delta', index, delta })),
          { event_type: 'step.stop', index },
        ];
      }),
      { event_type: 'interaction.completed', interaction },
    ];
  },
};

export const bedrock = {
  whole: (turn) => ({
    output: {
      message: {
        role: 'assistant',
        content: [
          { reasoningContent: { reasoningText: { text: 'Hm.', signature: SIGNATURE } } },
          ...(turn.text ? [{ text: turn.text }] : []),
          ...(turn.calls ?? []).map(({ id, ...call }) => ({ toolUse: { toolUseId: id, ...call } })),
        ],
      },
    },
    stopReason: stopReason(turn),
  }),
  events(turn) {
    const reasoning = [{ text: 'Hm.' }, { signature: SIGNATURE }];
    const blocks = [
      { deltas: reasoning.map((reasoningContent) => ({ reasoningContent })) },
      ...(turn.text ? [{ deltas: halves(turn.text).map((text) => ({ text })) }] : []),
      ...(turn.calls ?? []).map((call) => ({
        start: { toolUse: { toolUseId: call.id, name: call.name } },
        deltas: pieces(call).map((input) => ({ toolUse: { input } })),
      })),
    ];
    return [
      { messageStart: { role: 'assistant' } },
      ...blocks.flatMap(({ start, deltas }, contentBlockIndex) => [
        ...(start ? [{ contentBlockStart: { contentBlockIndex, start } }] : []),
        ...deltas.map((delta) => ({ contentBlockDelta: { contentBlockIndex, delta } })),
        { contentBlockStop: { contentBlockIndex } },
      ]),
      { messageStop: { stopReason: stopReason(turn) } },
    ];
  },
};
