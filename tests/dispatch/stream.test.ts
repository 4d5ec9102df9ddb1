import { PassThrough } from 'node:stream';
import { TruncatedReplyError } from 'toolbind';
import { gatedTools, outcomes, read, settle, write } from '../support/tools';

async function streaming(calls, options?, dispatcherOptions?) {
  const tools = gatedTools(dispatcherOptions);
  const stream = new PassThrough({ objectMode: true });
  const results = tools.dispatcher.dispatch(stream, options);
  for (const call of calls) stream.write(call);
  await settle();
  return { ...tools, stream, results };
}

describe('a stream of calls', () => {
  it('starts its leading reads at once, and the rest at its clean end', async () => {
    const { stream, results, started, end } = await streaming([read(1), write(2), read(3)]);
    await end(1);
    expect(started).toEqual([1]);
    stream.end();
    await end(2);
    await end(3);
    expect(outcomes(await results)).toEqual(['ok', 'ok', 'ok']);
  });

  it('runs no write if its reply was cut off', async () => {
    const { stream, results, started, end } = await streaming([read(1), write(2)]);
    stream.destroy(new TruncatedReplyError());
    await end(1);
    expect([outcomes(await results), started]).toEqual([['ok', 'truncated_call'], [1]]);
  });

  it('that breaks rejects with its error, and aborts the reads', async () => {
    const { stream, results, started, running } = await streaming([read(1), write(2)]);
    stream.destroy(new Error('socket closed'));
    await expect(results).rejects.toThrow('socket closed');
    expect([started, running.get(1).context.signal.aborted]).toEqual([[1], true]);
  });

  it('that hangs is given up on abort', async () => {
    const controller = new AbortController();
    const { results, started } = await streaming([write(1)], { signal: controller.signal });
    controller.abort();
    expect([outcomes(await results), started]).toEqual([['aborted'], []]);
  });

  it('starts nothing more once it has too many calls', async () => {
    const limits = { maxCalls: 2 };
    const { stream, results, end } = await streaming([read(1), write(2), read(3)], {}, { limits });
    stream.end();
    await end(1);
    expect(outcomes(await results)).toEqual(['ok', 'limit_exceeded', 'limit_exceeded']);
  });
});
