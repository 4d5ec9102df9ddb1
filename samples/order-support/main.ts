import { formats } from 'toolbind';
import { createDispatcher } from './dispatcher';
import { SCRIPTED_REPLY } from './scripted-reply';
import { Timeline } from './timeline';

const show = (title: string, text: string) => console.log(`\n== ${title}\n\n${text}`);

async function main(): Promise<void> {
  const timeline = new Timeline();
  const dispatcher = createDispatcher({ middleware: timeline.middleware });
  show('The tools, as a model is told of them', dispatcher.describe(formats.xml));
  show('A scripted model reply (no model is called)', SCRIPTED_REPLY);

  const calls = formats.xml.parse(SCRIPTED_REPLY, dispatcher.registry.toolInfos());
  const results = await dispatcher.dispatch(calls);
  show('The results', formats.xml.reply(results));
  show('When each call ran: look-ups overlap, writes run alone', timeline.draw(results));
}

void main();
