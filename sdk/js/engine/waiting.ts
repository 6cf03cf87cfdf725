// What a call is waiting for. With nothing left to wake it the engine would abort, and not say why.

const { clearInterval, queueMicrotask, setInterval, setTimeout } = globalThis;
const STUCK =
  "The tool awaits a promise that can never settle: no timer or request is left to resolve it.";

type Callback = (...values: unknown[]) => void;

/** Timers by their numbers, and promises of the engine's. */
const pending = new Set<unknown>();
let isWatching = false;
let fail: (error: unknown) => void;

/** `end` ends the call with an error that no promise of the tool would carry. */
export function watch(end: (error: unknown) => void): void {
  fail = end;
  look();
}

/** From now on the engine may be waiting for something that is not counted here. */
export function loseTrack(): void {
  pending.add(loseTrack);
}

/** Counts a promise of the engine's, and gives its error the caller's stack, which it would lack. */
export async function awaited<T>(start: () => Promise<T>): Promise<T> {
  const place = new Error();
  pending.add(place);
  try {
    return await start();
  } catch (error) {
    if (error instanceof Error && !error.stack)
      Reflect.defineProperty(error, "stack", { value: place.stack });
    throw error;
  } finally {
    release(place);
  }
}

function release(waiter: unknown): void {
  pending.delete(waiter);
  look();
}

/** A timer fires only when every promise has gone as far as it can. */
function look(): void {
  if (isWatching || pending.size > 0) return;
  isWatching = true;
  setTimeout(() => {
    isWatching = false;
    if (pending.size === 0) fail(STUCK);
  });
}

function guarded(callback: Callback, values: unknown[]): void {
  try {
    callback(...values);
  } catch (error) {
    fail(error);
  }
}

function clear(timer?: number): void {
  if (pending.has(timer)) clearInterval(timer);
  release(timer);
}

export const timers = {
  setTimeout(callback: Callback, delay?: number, ...values: unknown[]): unknown {
    const timer = setTimeout(() => {
      guarded(callback, values);
      release(timer);
    }, delay);
    pending.add(timer);
    return timer;
  },
  setInterval(callback: Callback, delay?: number, ...values: unknown[]): unknown {
    const timer = setInterval(() => guarded(callback, values), delay);
    pending.add(timer);
    return timer;
  },
  clearTimeout: clear,
  clearInterval: clear,
  queueMicrotask: (callback: Callback) => queueMicrotask(() => guarded(callback, [])),
};
