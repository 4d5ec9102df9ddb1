export { langChainTools } from './langchain-tools';
