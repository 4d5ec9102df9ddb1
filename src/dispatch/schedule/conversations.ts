import { AsyncLocalStorage } from 'node:async_hooks';
import { Lane } from './lane';

/** A call in progress, as seen by the code that it runs. */
interface Frame {
  lane: Lane;
  call: { answered: boolean };
  outer: Frame | undefined;
}

const frames = new AsyncLocalStorage<Frame | undefined>();

/** The lane of each conversation that has something in progress. */
export class Conversations {
  private readonly lanes = new Map<string, Lane>();

  /** The caller enters the lane at once, since an idle one is dropped. */
  laneOf(id: string): Lane {
    let lane = this.lanes.get(id);
    if (!lane) this.lanes.set(id, (lane = new Lane(undefined, () => this.lanes.delete(id))));
    for (let frame = liveFrame(frames.getStore()); frame; frame = liveFrame(frame.outer)) {
      if (rootOf(frame.lane) === lane) return frame.lane.inner();
    }
    return lane;
  }

  /** Runs a call so that what it dispatches is known to come from inside it. */
  within<T>(lane: Lane, call: Frame['call'], run: () => T): T {
    return frames.run({ lane, call, outer: liveFrame(frames.getStore()) }, run);
  }

  /** Runs the caller's own code, which a call has set off, as no part of that call. */
  outside<T>(call: Frame['call'], run: () => T): T {
    const frame = frames.getStore();
    return frame?.call === call ? frames.run(frame.outer, run) : run();
  }
}

const liveFrame = (frame: Frame | undefined): Frame | undefined =>
  frame?.call.answered ? liveFrame(frame.outer) : frame;

const rootOf = (lane: Lane): Lane => (lane.outer ? rootOf(lane.outer) : lane);
