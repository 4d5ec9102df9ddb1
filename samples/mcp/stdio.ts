import { serveStdio } from 'toolbind/mcp';
import dispatcher from './tools';

void serveStdio(dispatcher, { name: 'order-support', version: '1.0.0' });
