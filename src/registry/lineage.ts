export { lineageOf } from '../core/lineage';
