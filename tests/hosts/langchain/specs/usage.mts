// Only type-checked, as an ES module. The sample does the same for CommonJS.
import { fakeModel } from '@langchain/core/testing';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { createAgent } from 'langchain';
import { Dispatcher } from 'toolbind';
import { langChainTools } from 'toolbind/langchain';

const tools = langChainTools(new Dispatcher());
createAgent({ model: fakeModel(), tools });
fakeModel().bindTools(tools);
new ToolNode(tools);
void tools[0].invoke({ id: 'A-1042' }, { context: { user: 'ana' } });

langChainTools(new Dispatcher<{ user: string }>(), { state: { user: 'ana' } });
// @ts-expect-error The state is not the dispatcher's.
langChainTools(new Dispatcher<{ user: string }>(), { state: { user: 7 } });
