import './host';

export { type AiSdkOptions, aiSdkTools } from './tools';
export { type AiSdkApproval, aiSdkApproval } from './tools';
