import { pool } from './database';

const DROP_LAST_TURN = `WITH dropped AS (
    DELETE FROM steps WHERE conversation = $1 AND turn = $2
      AND turn = (SELECT turn FROM steps WHERE conversation = $1 ORDER BY number DESC LIMIT 1)
    RETURNING conversation, turn)
  INSERT INTO regenerated SELECT DISTINCT * FROM dropped ON CONFLICT DO NOTHING`;

// Only the latest few: each costs a write a look in the journal.
const LOAD_REGENERATED = `SELECT turn,
    ARRAY(SELECT key::text FROM steps WHERE conversation = $1 AND turn = regenerated.turn) AS keys
  FROM regenerated WHERE conversation = $1 ORDER BY at DESC LIMIT 5`;

/**
 * Forgets the answer to the last message, so that `chat` asks the model again. The model gives its
 * calls new ids, and `forTurn` keeps the writes that it repeats from running twice.
 */
export const forgetAnswer = (conversationId: string, id: string) =>
  pool.query(DROP_LAST_TURN, [conversationId, id]);

/**
 * A new answer may fail, or leave out a write of the one that was dropped. These options keep the
 * model from making that write again for a later message.
 */
export async function withRegenerated<
  Options extends { conversationId: string; turnKeys: string[] },
>(options: Options) {
  const { rows } = await pool.query<{ turn: string; keys: string[] }>(LOAD_REGENERATED, [
    options.conversationId,
  ]);
  return {
    ...options,
    unansweredTurns: rows.map(({ turn }) => turn),
    turnKeys: [...options.turnKeys, ...rows.flatMap(({ keys }) => keys)],
  };
}
