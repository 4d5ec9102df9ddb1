import { DSML, UNMARKED_JSON, UNMARKED_PYTHON } from './markup';
import {
  bareObject,
  endedBy,
  envelopes,
  nameThenJson,
  NO_MORE_JSON,
  pythonCall,
  pythonCalls,
  type Reader,
  section,
  tag,
  tagged,
} from './readers';

/** How one family of models writes calls, as its makers' chat templates show. */
export interface Grammar {
  /** What starts calls, and how to read on from there. A dialect may have changed between models. */
  notations: [opening: RegExp, read: Reader][];
  /** What is only ever part of a call. Outside one, it shows that some call was misread. */
  stray: RegExp;
  /** Matches a whole thought, where the mark that ends one also ends other things. */
  thought?: RegExp;
  /** What starts a tool's result. */
  result: RegExp;
  /** Shown to a model whose call could not be read. */
  layout: string;
}

const sticky = (source: string) => new RegExp(source, 'y');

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
  endOfValue: tag('</parameter>'),
  notInValue: tag('<parameter='),
  onOwnLines: true,
  tail: /<\/function>(?:\s*<\/tool_call>)?/y,
});

const glmCall = tagged({
  head: /(?<name>[^\s<{]+)/y,
  parameter: /<arg_key>(?<key>.{1,1000}?)<\/arg_key>\s*<arg_value>/y,
  endOfValue: tag('</arg_value>'),
  notInValue: tag('<arg_key>'),
  tail: /<\/tool_call>/y,
});

/** V3 and R1 write `function`, the name and a code fence. V3.1 writes the name first. */
const deepseekCall = nameThenJson(
  /<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>(?=[^\s<{]))?(?<name>[^\s<]+)\s*(?:<｜tool▁sep｜>|```json)/y,
  /(?:```\s*)?<｜tool▁call▁end｜>/y,
);

/** From V3.2 on. */
const dsmlCall = tagged({
  head: sticky(`<${DSML}invoke name="(?<name>[^"\\n]+)">`),
  parameter: sticky(
    `<${DSML}parameter name="(?<key>[^"\\n]+)"(?: string="(?:(?<string>true)|(?<json>false))")?>`,
  ),
  endOfValue: tag('</｜DSML｜parameter>', `</${DSML}parameter>`),
  notInValue: tag('<｜DSML｜parameter', `<${DSML}parameter`),
  tail: sticky(`</${DSML}invoke>`),
});

/** The tag around DSML calls, under every version's name, since models mix them up. */
const DSML_SECTION = `${DSML}(?:(?:function_|tool_?)?calls?|tool)>`;

const kimiCall = nameThenJson(
  /<\|tool_call_begin\|>\s*(?<id>(?:functions\.)?(?<name>[^\s<:]+):\d+)\s*<\|tool_call_argument_begin\|>/y,
  /<\|tool_call_end\|>/y,
);

/** A tag of Kimi K3. Some servers put spaces between its tokens. */
const xtml = (side: 'open' | 'close', content: string) =>
  `<\\|${side}\\|> ?${content} ?<\\|sep\\|>`;

const xtmlCall = tagged({
  head: sticky(xtml('open', 'call tool="(?<name>[^"&\\n]+)"(?: index="\\d+")?')),
  parameter: sticky(
    xtml(
      'open',
      'argument key="(?<key>[^"&\\n]+)"(?: type="(?:(?<string>string)|(?<json>\\w+))")?',
    ),
  ),
  endOfValue: tag('<|close|>argument<|sep|>', xtml('close', 'argument')),
  notInValue: tag('<|open|>argument'),
  tail: sticky(xtml('close', 'call')),
});

const GEMMA_HEAD = /call:(?<name>[^\s{<]+)/y;
const gemmaCall = nameThenJson(GEMMA_HEAD, /<tool_call\|>|$/y, bareObject(tag('<|"|>')));
const functionGemmaCall = nameThenJson(
  GEMMA_HEAD,
  /<end_function_call>|$/y,
  bareObject(tag('<escape>')),
);

/** The recipient may stand before the channel or after it. Servers stop at `<|call|>`, and cut it off. */
const harmonyCall = nameThenJson(
  /to=(?:functions\.)?(?<name>[\w.-]+)(?: ?<\|(?:channel|constrain)\|> ?\w+| \w+){0,4} ?<\|message\|>/y,
  /<\|(?:call|end)\|>|$/y,
);

/** Llama puts semicolons between calls in JSON. */
const llamaJson: Reader = (cursor) => {
  const calls = envelopes(cursor);
  while (cursor.take(/;/y) && !cursor.isAtEnd) calls.push(...envelopes(cursor));
  return calls;
};

/** An unmarked call must end the reply, or it may be the start of an answer. */
const LLAMA_END = /<\|eo[mt](?:_id)?\|>|$/y;

const mistralCall = nameThenJson(
  /(?<name>[^\s[{]+)(?:\[CALL_ID\]\w+)?(?:\[ARGS\]|(?=\{))/y,
  NO_MORE_JSON,
);

const minimaxCall = tagged({
  head: /<invoke name=(["']?)(?<name>[^"'<>\n]+)\1>/y,
  parameter: /<parameter name=(["']?)(?<key>[^"'<>\n]+)\1>/y,
  endOfValue: tag('</parameter>'),
  notInValue: tag('<parameter name='),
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
      [new RegExp(`<${DSML_SECTION}`), section(dsmlCall, sticky(`</${DSML_SECTION}`))],
      // In a long context these models leave the section's start out.
      [new RegExp(`(?=<${DSML}invoke )`), endedBy(dsmlCall, sticky(`(?:</${DSML_SECTION})?`))],
    ],
    stray: new RegExp(`<｜tool▁call▁|</?${DSML}`),
    result: /<｜tool▁outputs?▁begin｜>|<function_results>|<tool_result>/,
    layout: 'the instructions for tools show',
  },
  kimi: {
    notations: [
      [/<\|tool_calls_section_begin\|>/, section(kimiCall, /<\|tool_calls_section_end\|>/y)],
      [new RegExp(xtml('open', 'tools')), section(xtmlCall, sticky(xtml('close', 'tools')))],
    ],
    stray: /<\|tool_call_|<\|(?:open|close)\|> ?(?:call|argument)\b/,
    result: /## Return of /,
    layout: 'the instructions for tools show',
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
  gemma: {
    notations: [
      [/<\|tool_call>/, gemmaCall],
      [/<start_function_call>/, functionGemmaCall],
    ],
    stray: /<tool_call\|>|<end_function_call>|<\|"\|>|<escape>/,
    result: /<\|tool_response>|<start_function_response>/,
    layout: 'call:TOOL{KEY:VALUE} between the tokens of a call, with each string between its own',
  },
  harmony: {
    notations: [
      [
        /(?:^|(?:<\|start\|>assistant)?<\|channel\|>\w+|<\|start\|>assistant) ?(?=to=\w)/,
        harmonyCall,
      ],
    ],
    stray: /<\|(?:call|constrain)\|>/,
    thought: /<\|channel\|>analysis<\|message\|>[^]*?(?:<\|end\|>|(?=<\|start\|>)|$)/,
    result: /<\|start\|>[\w.-]+ to=assistant/,
    layout: '<|channel|>commentary to=functions.TOOL <|constrain|>json<|message|>{…}<|call|>',
  },
  llama: {
    notations: [
      [/<\|python_tag\|>(?=\s*\{)/, llamaJson],
      [/<\|python_tag\|>(?=\s*\[)/, pythonCalls],
      [/<\|python_start\|>/, endedBy(pythonCalls, /<\|python_end\|>|$/y)],
      // LFM2 and Olmo 3 write the same calls between marks of their own.
      [/<function_calls>(?=\s*[\w.-]+\()/, section(pythonCall, /<\/function_calls>/y)],
      [/<\|tool_call_start\|>/, endedBy(pythonCalls, /<\|tool_call_end\|>|$/y)],
      [new RegExp(`^(?=${UNMARKED_JSON})`), endedBy(llamaJson, LLAMA_END)],
      [new RegExp(`^(?=${UNMARKED_PYTHON})`), endedBy(pythonCalls, LLAMA_END)],
    ],
    stray: /<\|python_(?:tag|end)\|>/,
    result: /<\|(?:start_header_id|header_start)\|>ipython/,
    layout: '{"name": "TOOL", "parameters": {…}} or [TOOL(KEY=VALUE)], and nothing else',
  },
} satisfies Record<string, Grammar>;
