// What the engine's globals lack.

import { getEnvironment } from "wasi:cli/environment@0.2.0";

import { installBodies } from "./bodies.ts";
import { fetch } from "./fetch.ts";
import { timers } from "./waiting.ts";

export function installGlobals(): void {
  const env = Object.fromEntries(getEnvironment());
  Object.assign(globalThis, timers, {
    // With no `versions.node`, so that packages take this for a browser.
    process: {
      env,
      versions: {},
      cwd: () => env.PWD ?? "/",
      nextTick: (callback: (...values: unknown[]) => void, ...values: unknown[]) =>
        timers.queueMicrotask(() => callback(...values)),
    },
    fetch,
  });
  installBodies();
  AbortSignal.timeout = timeout;
}

/** The engine's own has a timer that is not counted, and an error that says only its name. */
function timeout(delay: number): AbortSignal {
  const controller = new AbortController();
  const error = new DOMException(`The operation timed out after ${delay} ms.`, "TimeoutError");
  timers.setTimeout(() => controller.abort(error), delay);
  return controller.signal;
}
