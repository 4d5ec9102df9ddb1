import { pool } from './database';

const DROP_LAST_TURN = `DELETE FROM steps WHERE conversation = $1 AND turn = $2
  AND turn = (SELECT turn FROM steps WHERE conversation = $1 ORDER BY number DESC LIMIT 1)`;

/**
 * Forgets the answer to the last message, so that `chat` asks the model again. The model gives its
 * calls new ids, and `forTurn` keeps the writes that it repeats from running twice.
 */
export const forgetAnswer = (conversationId: string, id: string) =>
  pool.query(DROP_LAST_TURN, [conversationId, id]);
