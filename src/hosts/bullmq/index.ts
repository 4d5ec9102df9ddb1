import './host';

export { ToolQueue, type ToolQueueOptions } from './tool-queue';
export { createToolWorker } from './tool-worker';
