import './host';

export { type AiSdkOptions, aiSdkTools } from './ai-sdk-tools';
export { type AiSdkApproval, aiSdkApproval } from './approval';
