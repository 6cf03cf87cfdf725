// Responses, requests, blobs and streams, with what the engine's lack.

import { awaited, loseTrack } from "./waiting.ts";

const READERS = ["arrayBuffer", "blob", "bytes", "formData", "json", "text"];

const bodyOfRequest = Object.getOwnPropertyDescriptor(Request.prototype, "body")!.get!;

/** Unlike a look at `body`, this hands out no stream. */
export function hasBody(request: Request): boolean {
  return bodyOfRequest.call(request) !== null;
}

export function installBodies(): void {
  for (const { prototype } of [Request, Response, Blob]) {
    for (const [name, { get, value }] of Object.entries(
      Object.getOwnPropertyDescriptors(prototype),
    )) {
      if (READERS.includes(name)) {
        define(prototype, name, function (this: unknown) {
          return awaited(() => value.call(this));
        });
      } else if (name === "body") {
        Object.defineProperty(prototype, name, { get: streaming(get!) });
      } else if (name === "stream") {
        define(prototype, name, streaming(value));
      }
    }
  }
  define(Request.prototype, "bytes", bytes);
  define(Response.prototype, "bytes", bytes);
  define(Response.prototype, "clone", clone);
  define(ReadableStream.prototype, "values", values);
  define(ReadableStream.prototype, Symbol.asyncIterator, values);
}

function define(owner: object, key: PropertyKey, value: unknown): void {
  Object.defineProperty(owner, key, { value, writable: true, configurable: true });
}

/** The engine fills such a stream by itself, through any pipes. */
function streaming(open: () => unknown): () => unknown {
  return function (this: unknown) {
    loseTrack();
    return open.call(this);
  };
}

async function bytes(this: Request | Response): Promise<Uint8Array> {
  return new Uint8Array(await this.arrayBuffer());
}

function clone(this: Response): Response {
  const { status, statusText, headers, url, redirected } = this;
  const twin = (body: ReadableStream | null) =>
    Object.defineProperties(new Response(body, { status, statusText, headers: [...headers] }), {
      url: { value: url },
      redirected: { value: redirected },
    });
  if (this.body === null) return twin(null);

  // A response cannot be given another body, so this one reads from a twin from now on.
  const [kept, given] = this.body.tee().map(twin) as [Response, Response];
  for (const name of [...READERS, "body", "bodyUsed"] as (keyof Response)[]) {
    const get = () => (typeof kept[name] === "function" ? kept[name].bind(kept) : kept[name]);
    Object.defineProperty(this, name, { get, configurable: true });
  }
  return given;
}

async function* values(this: ReadableStream, { preventCancel = false } = {}): AsyncGenerator {
  const reader = this.getReader();
  try {
    for (let next; !(next = await reader.read()).done;) yield next.value;
  } finally {
    reader.releaseLock();
    if (!preventCancel) await this.cancel();
  }
}
