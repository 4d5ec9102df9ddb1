import { envelopes, nameThenJson, NO_MORE_JSON, type Reader, section, tagged } from './readers';

/** How one family of models writes calls, as its makers' chat templates show. */
export interface Grammar {
  /** What starts calls, and how to read on from there. A dialect may have changed between models. */
  notations: [opening: RegExp, read: Reader][];
  /** What is only ever part of a call. Outside one, it shows that some call was misread. */
  stray: RegExp;
  /** What starts a tool's result. */
  result: RegExp;
  /** Shown to a model whose call could not be read. */
  layout: string;
}

/** The tag, unless what follows shows that prose only mentions it. */
const TOOL_CALL =
  /<tool_call>(?=\s*(?:[{[]|```|<(?!\/tool_call)|[^\s<`]{1,200}[ \t\r]*(?:[\n<{]|$)|$))/;

const hermesCalls: Reader = (cursor) => {
  const isFenced = cursor.take(/```(?:json)?/y);
  const calls = envelopes(cursor);
  if (isFenced) cursor.expect(/```/y);
  // A stop sequence may have taken the last closing tag.
  cursor.expect(/<\/tool_call>|$/y);
  return calls;
};

const qwenCall = tagged({
  head: /<function=(?<name>[^<>\n]+)>/y,
  parameter: /<parameter=(?<key>[^<>\n]+)>/y,
  endOfValue: '</parameter>',
  notInValue: '<parameter=',
  onOwnLines: true,
  tail: /<\/function>(?:\s*<\/tool_call>)?/y,
});

const glmCall = tagged({
  head: /(?<name>[^\s<{]+)/y,
  parameter: /<arg_key>(?<key>.{1,1000}?)<\/arg_key>\s*<arg_value>/y,
  endOfValue: '</arg_value>',
  notInValue: '<arg_key>',
  tail: /<\/tool_call>/y,
});

/** V3 and R1 write `function`, the name and a code fence. V3.1 writes the name first. */
const deepseekCall = nameThenJson(
  /<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>(?=[^\s<{]))?(?<name>[^\s<]+)\s*(?:<｜tool▁sep｜>|```json)/y,
  /(?:```\s*)?<｜tool▁call▁end｜>/y,
);

/** From V3.2 on. */
const dsmlCall = tagged({
  head: /<｜DSML｜invoke name="(?<name>[^"\n]+)">/y,
  parameter: /<｜DSML｜parameter name="(?<key>[^"\n]+)"(?: string="(?<string>true|false)")?>/y,
  endOfValue: '</｜DSML｜parameter>',
  notInValue: '<｜DSML｜parameter',
  tail: /<\/｜DSML｜invoke>/y,
});

const kimiCall = nameThenJson(
  /<\|tool_call_begin\|>\s*(?<id>(?:functions\.)?(?<name>[^\s<:]+):\d+)\s*<\|tool_call_argument_begin\|>/y,
  /<\|tool_call_end\|>/y,
);

const mistralCall = nameThenJson(
  /(?<name>[^\s[{]+)(?:\[CALL_ID\]\w+)?(?:\[ARGS\]|(?=\{))/y,
  NO_MORE_JSON,
);

const minimaxCall = tagged({
  head: /<invoke name=(["']?)(?<name>[^"'<>\n]+)\1>/y,
  parameter: /<parameter name=(["']?)(?<key>[^"'<>\n]+)\1>/y,
  endOfValue: '</parameter>',
  notInValue: '<parameter name=',
  tail: /<\/invoke>/y,
});

export const GRAMMARS = {
  hermes: {
    notations: [[TOOL_CALL, hermesCalls]],
    stray: /<\/tool_call>/,
    result: /<tool_response>/,
    layout: '<tool_call>{"name": "TOOL", "arguments": {…}}</tool_call>',
  },
  qwenCoder: {
    notations: [
      [TOOL_CALL, qwenCall],
      // These models often leave the wrapper out.
      [/(?=<function=[^<>\n]{1,200}>\s*(?:<parameter=|<\/function>))/, qwenCall],
    ],
    stray: /<\/?(?:parameter|function)[=>]|<\/tool_call>/,
    result: /<tool_response>/,
    layout: '<tool_call><function=TOOL><parameter=KEY>VALUE</parameter></function></tool_call>',
  },
  glm: {
    notations: [[TOOL_CALL, glmCall]],
    stray: /<\/?arg_(?:key|value)>|<\/tool_call>/,
    result: /<tool_response>|<\|observation\|>/,
    layout: '<tool_call>TOOL<arg_key>KEY</arg_key><arg_value>VALUE</arg_value></tool_call>',
  },
  deepseek: {
    notations: [
      [/<｜tool▁calls▁begin｜>/, section(deepseekCall, /<｜tool▁calls▁end｜>/y)],
      [
        /<｜DSML｜(?:function|tool)_calls>/,
        section(dsmlCall, /<\/｜DSML｜(?:function|tool)_calls>/y),
      ],
    ],
    stray: /<｜tool▁call▁|<\/?｜DSML｜/,
    result: /<｜tool▁outputs?▁begin｜>|<function_results>|<tool_result>/,
    layout: 'the instructions for tools show',
  },
  kimi: {
    notations: [
      [/<\|tool_calls_section_begin\|>/, section(kimiCall, /<\|tool_calls_section_end\|>/y)],
    ],
    stray: /<\|tool_call_/,
    result: /## Return of /,
    layout:
      '<|tool_call_begin|>functions.TOOL:0<|tool_call_argument_begin|>{…}<|tool_call_end|>, inside its section',
  },
  mistral: {
    notations: [
      [/\[TOOL_CALLS\](?=\s*(?:\[|$))/, envelopes],
      [/\[TOOL_CALLS\](?=\w| [\w.-]{1,200}[[{])/, mistralCall],
    ],
    stray: /\[ARGS\]|\[TOOL_CALLS\]/,
    result: /\[TOOL_RESULTS\]/,
    layout: '[TOOL_CALLS]TOOL[ARGS]{…}',
  },
  minimax: {
    notations: [
      [/<minimax:tool_call>(?=\s*(?:<|$))/, section(minimaxCall, /<\/minimax:tool_call>/y)],
    ],
    stray: /<\/?(?:invoke|parameter)\b/,
    result: /<response>/,
    layout:
      '<minimax:tool_call><invoke name="TOOL"><parameter name="KEY">VALUE</parameter></invoke></minimax:tool_call>',
  },
} satisfies Record<string, Grammar>;
