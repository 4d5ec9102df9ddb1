import './host';

export { langChainTools } from './langchain-tools';
