import { formats } from 'toolbind';
import { openChat } from '../../samples/providers/chat';
import { callsTo, shop } from '../dispatch/journal/shop';

function chatting() {
  const { dispatcher, ran } = shop();
  const store = { chat: undefined, diesAfterSave: false };
  async function save(chat) {
    store.chat = structuredClone(chat);
    if (store.diesAfterSave) throw new Error('The process is lost.');
  }
  const open = (messageId) => {
    const request = { dispatcher, conversationId: 'chat', messageId, save };
    return openChat(formats.openaiChat, { ...request, load: async () => store.chat });
  };
  return { ran, store, open };
}

it("does not settle a request's second equal write with its first", async () => {
  const { store, open } = chatting();
  const { run } = await open('m1');
  await run(callsTo('note'), () => []);
  store.diesAfterSave = true;
  await expect(run(callsTo('note'), () => [])).rejects.toThrow('lost');
  const { messages } = await open('m2');
  expect(messages.map(({ content }) => content)).toEqual([
    'note done',
    expect.stringMatching(/did not run.*once more/),
  ]);
});

it('turns away a retry that comes after the next message', async () => {
  const { open } = chatting();
  for (const id of ['m1', 'm1', 'm2']) await (await open(id)).run([], () => []);
  await expect(open('m1')).rejects.toThrow('later message');
});
