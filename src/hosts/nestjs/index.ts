import './host';

export { NestDispatcher } from './nest-dispatcher';
export type { ToolbindOptions } from './application';
export { ToolbindModule } from './toolbind-module';
