import './host';

export type { LangChainPause } from './interrupts';
export { type LangChainOptions, langChainTools } from './langchain-tools';
