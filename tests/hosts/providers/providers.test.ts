import { join } from 'node:path';
import { describeSpec } from '../../support/child-process';

describeSpec(join(__dirname, 'langchain.spec.mjs'));
describeSpec(join(__dirname, 'ai-sdk.spec.mjs'));
