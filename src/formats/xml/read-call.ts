import type { ToolCall } from '../../core/tool-call';
import type { SchemaShape } from '../../json/schema-shape';
import { quote } from '../../runtime/messages';
import { type ShapeOf, UnreadableCall } from '../calls/text-call';
import { CALL_LAYOUT } from './describe';
import { Element } from './element';
import {
  HOW_TO_ESCAPE,
  type InvokeText,
  MAX_TAGS,
  unknownAttributes,
  withoutCallId,
} from './markup';
import { readParameters, takesStructure } from './read-value';

const HOW_TO_CALL = `Write a call as ${CALL_LAYOUT.replaceAll('\n', '')}.`;

/** The call in a complete `<invoke>`. */
export function readCall(invoke: InvokeText, shapeOf: ShapeOf): ToolCall {
  try {
    return readInvoke(invoke, shapeOf);
  } catch (error) {
    if (!(error instanceof UnreadableCall)) throw error;
    return { name: likelyName(invoke), error: { code: error.code, message: error.message } };
  }
}

/** The answer to an `<invoke>` that was still open when the reply ended. */
export function unclosedCall(invoke: InvokeText): ToolCall {
  const missing = invoke.inCdata ? 'the ]]> of a CDATA section' : '</invoke>';
  const message = `The reply ended before ${missing}. Send the whole call again. ${HOW_TO_ESCAPE}`;
  return { name: likelyName(invoke), error: { code: 'truncated_call', message } };
}

/** The answer to a block with something other than calls in it. */
export function missingCall(): ToolCall {
  const message = `The block holds no <invoke>. ${HOW_TO_CALL}`;
  return { name: '', error: { code: 'malformed_call', message } };
}

function readInvoke(invoke: InvokeText, shapeOf: ShapeOf): ToolCall {
  if (invoke.tags.length > MAX_TAGS) {
    const message = `The call holds more than ${MAX_TAGS} tags. Send less, or write it as JSON.`;
    throw new UnreadableCall(message, 'limit_exceeded');
  }
  const root = new Element(invoke.body.toString(), invoke.tags);
  const name = likelyName(invoke);
  if (name === '') throw new UnreadableCall(`The call names no tool. ${HOW_TO_CALL}`);
  refuseExtra(unknownAttributes(withoutCallId(invoke.opening.attributes), true));
  if (isJson(root)) return { name, arguments: root.source };

  const shape = shapeOf(name);
  const parts = childrenOf(root, shape);
  const names = parts.filter((part) => isPart(part, 'tool_name')).map((part) => part.text.trim());
  if (names.some((other) => other !== name) || (names.length === 0 && !invoke.name)) {
    throw new UnreadableCall(`The call must name exactly one tool. ${HOW_TO_CALL}`);
  }
  const rest = parts.filter((part) => !isPart(part, 'tool_name'));
  const wrapper = rest.find((part) => isPart(part, 'parameters'));
  if (!wrapper) return { name, arguments: readParameters(rest, shape) };

  refuseExtra(rest.find((part) => part !== wrapper)?.name);
  refuseExtra(unknownAttributes(wrapper.attributes, false));
  if (isJson(wrapper)) return { name, arguments: wrapper.text };
  return { name, arguments: readParameters(childrenOf(wrapper, shape), shape) };
}

/** Refuses whatever stands outside the parameters, since it may have been meant as one. */
function refuseExtra(extra: string | undefined): void {
  if (extra) throw new UnreadableCall(`${quote(extra)} is out of place. ${HOW_TO_CALL}`);
}

function childrenOf(element: Element, shape: SchemaShape | undefined): Element[] {
  const children = element.children((name) => !takesStructure(shape?.property(name)));
  if (typeof children === 'string') throw new UnreadableCall(children);
  return children;
}

const isPart = (element: Element, name: string) =>
  element.name === name && !element.namedByAttribute;

const isJson = (element: Element) => /^\s*(?:<!\[CDATA\[\s*)?\{/.test(element.source);

/** The tool's name, found without relying on the rest of the call being readable. */
export function likelyName({ name, tags, body }: InvokeText): string {
  if (name) return name.trim();
  const first = tags.findIndex((tag) => tag.name === 'tool_name');
  const last = tags[first]?.partner;
  return last === undefined ? '' : new Element(body.toString(), tags, first, last).text.trim();
}
