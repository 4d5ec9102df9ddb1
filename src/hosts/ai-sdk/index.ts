import './host';

export { type AiSdkApproval, aiSdkApproval } from './approval';
export { type AiSdkOptions, aiSdkTools } from './tools';
export { type AiSdkTurn, aiSdkTurn, type AiSdkTurnOptions } from './turn';
