import './host';

export type { LangChainPause } from './interrupts';
export { type LangChainOptions, type LangChainTool, langChainTools } from './tools';
export { type LangChainTurns, langChainTurns } from './turns';
