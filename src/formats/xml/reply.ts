import { excerpt } from '../../core/excerpt';
import { assertAnswered, type ToolResult } from '../../core/tool-result';
import { writeXml, type XmlNode } from './write-xml';

export function reply(results: readonly ToolResult[]): string {
  assertAnswered(results);
  if (results.length === 0) return '';
  return writeXml(['function_results', results.map((one) => resultNode(one, results.length > 1))]);
}

function resultNode({ status, name, text }: ToolResult, amongOthers: boolean): XmlNode {
  if (status === 'error') {
    return ['error', amongOthers && name ? `${excerpt(name, 64)}: ${text}` : text];
  }
  return ['result', Object.entries({ tool_name: name, stdout: text })];
}
