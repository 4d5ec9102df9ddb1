import { anthropic } from './native-anthropic';
import { openaiResponses } from './native-responses';

/**
 * Formats for a view from `withSearch`, in which the provider loads a found tool and the model
 * calls it directly. Each takes the options of `describe`.
 *
 * @example withSearch(dispatcher).describe(nativeSearch.anthropic())
 */
export const nativeSearch = { anthropic, openaiResponses };
