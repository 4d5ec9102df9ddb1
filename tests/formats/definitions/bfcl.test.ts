import { ToolDefinitionError } from 'toolbind';
import { describeWithCorpus, readCorpus } from '../../support/corpus';
import { sent } from './schemas';

describeWithCorpus("the 1,385 schemas of BFCL's tools", () => {
  it.each([
    ['openaiChat', false, 0],
    ['openaiChat', true, 13],
    ['anthropic', false, 0],
    ['anthropic', true, 13],
    ['bedrock', true, 13],
    ['gemini', false, 0],
  ])("pass %s's rules (strict: %p), but for %i refused with a reason", (name, strict, refused) => {
    const tools = readCorpus('bfcl.jsonl').flatMap((entry) => entry.tools);
    const reasons = [];
    for (const { parameters } of tools) {
      try {
        sent(name, parameters, { strict });
      } catch (error) {
        if (!(error instanceof ToolDefinitionError)) throw error;
        reasons.push(error.message);
      }
    }
    expect(tools).toHaveLength(1385);
    expect(reasons).toHaveLength(refused);
  });
});
