// What the engine's globals lack.

import { getEnvironment } from "wasi:cli/environment@0.2.0";

import { fetch } from "./fetch.ts";

/** `fail` ends the call with an error that no promise of the tool would carry. */
export function installGlobals(fail: (error: unknown) => void): void {
  const env = Object.fromEntries(getEnvironment());
  const { queueMicrotask, setInterval, setTimeout } = globalThis;

  type Callback = (...values: unknown[]) => void;
  const guarded =
    (schedule: (callback: Callback, ...rest: never[]) => unknown) =>
    (callback: Callback, ...rest: never[]) =>
      schedule(
        (...values) => {
          try {
            callback(...values);
          } catch (error) {
            fail(error);
          }
        },
        ...rest,
      );

  Object.assign(globalThis, {
    // With no `versions.node`, so that packages take this for a browser.
    process: {
      env,
      versions: {},
      cwd: () => env.PWD ?? "/",
      nextTick: (callback: Callback, ...values: unknown[]) =>
        globalThis.queueMicrotask(() => callback(...values)),
    },
    setTimeout: guarded(setTimeout),
    setInterval: guarded(setInterval),
    queueMicrotask: guarded(queueMicrotask),
    fetch,
  });
}
