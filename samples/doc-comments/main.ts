import { Dispatcher } from 'toolbind';
import './tools.generated.js';

async function main(): Promise<void> {
  const results = await new Dispatcher().dispatch([
    { name: 'plan', arguments: { stops: [{ city: 'Ghent', nights: 2 }, { city: 'Lille' }] } },
    { name: 'plan', arguments: { stops: [{ town: 'Ghent' }], pace: 'brisk' } },
    { name: 'book', arguments: { ticket: { kind: 'ferry', cars: 1 }, departure: '2030-05-01' } },
  ]);
  for (const result of results) console.log(result.text);
}

void main();
