import './host';

export { aiSdkTools } from './ai-sdk-tools';
