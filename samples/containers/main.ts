// Two users dispatch at once, each in a request scope of the container named on the command line.
import { Dispatcher } from 'toolbind';
import { Session } from './cart';
import { scopes } from './scopes';

const openScope = scopes[process.argv[2] ?? 'tsyringe'];
const dispatcher = new Dispatcher();

async function shop(user: string, products: string[]): Promise<void> {
  if (!openScope) throw new Error(`Name one of ${Object.keys(scopes).join(', ')}.`);
  const calls = products.map((product) => ({ name: 'addToCart', arguments: { product } }));
  const results = await dispatcher.dispatch(calls, openScope(new Session(user)));
  console.log(results.at(-1)?.text);
}

void shop('ada', ['apples', 'avocados']);
void shop('bob', ['bread', 'butter']);
