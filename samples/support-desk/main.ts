import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as wait } from 'node:timers/promises';
import { scriptedClient } from './scripted-client';
import { createDesk } from './server';
import { Shop } from './shop';

// This file runs from build/samples/support-desk. The page is served as it is written.
const pageFolder = join(__dirname, '../../../samples/support-desk/page');

const server = createDesk(new Shop(wait), scriptedClient(wait), pageFolder);

server.on('error', (error) => {
  console.error(`${error.message}\nSet PORT to use another port.`);
  process.exitCode = 1;
});
server.listen(Number(process.env.PORT ?? 4310), '127.0.0.1', () => {
  const { port } = server.address() as AddressInfo;
  console.log(`The support desk is at http://127.0.0.1:${port} (its model is scripted).`);
});
