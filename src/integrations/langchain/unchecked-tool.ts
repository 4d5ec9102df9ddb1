import { DynamicStructuredTool } from '@langchain/core/tools';

/**
 * Shows a model its JSON Schema, but leaves checking to its function. LangChain would refuse
 * `"42"` for a number, and would not tell the model what is wrong with a call.
 */
export class UncheckedTool extends DynamicStructuredTool {
  override call: DynamicStructuredTool['call'] = (...args) => {
    const acceptsAnything = Object.create(this, { schema: { value: true } }) as this;
    return super.call.apply(acceptsAnything, args) as never;
  };
}
