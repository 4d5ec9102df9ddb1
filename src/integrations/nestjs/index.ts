import './host';

export { NestDispatcher } from './nest-dispatcher';
export type { ToolbindOptions } from './options';
export { ToolbindModule } from './toolbind-module';
