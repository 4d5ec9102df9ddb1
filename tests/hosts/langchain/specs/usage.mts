// Only type-checked, as an ES module. The sample does the same for CommonJS.
import { fakeModel } from '@langchain/core/testing';
import { MessagesAnnotation, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { createAgent } from 'langchain';
import { Dispatcher } from 'toolbind';
import { langChainTools, langChainTurns } from 'toolbind/langchain';

const tools = langChainTools(new Dispatcher());
createAgent({ model: fakeModel(), tools });
fakeModel().bindTools(tools);
new ToolNode(tools);
void tools[0].invoke({ id: 'A-1042' }, { context: { user: 'ana' } });

langChainTools(new Dispatcher<{ user: string }>(), { state: { user: 'ana' } });
// @ts-expect-error The state is not the dispatcher's.
langChainTools(new Dispatcher<{ user: string }>(), { state: { user: 7 } });

const [dispatcher, chatModel] = [new Dispatcher(), fakeModel()];
const turns = langChainTurns(dispatcher);
const model = chatModel.bindTools(turns.tools);
new StateGraph(MessagesAnnotation)
  .addNode('model', (state) => turns.askModel(state, (messages) => model.invoke(messages)))
  .addNode('tools', new ToolNode(turns.tools));

const agent = createAgent({ model: chatModel, middleware: [turns] });
void agent.invoke({ messages: [{ role: 'user', content: 'Go.', id: 'm1' }] });
