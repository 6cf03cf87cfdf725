// `fetch` as packages expect it. The engine's own follows no redirect, and its errors name no server.

import { hasBody } from "./bodies.ts";
import { awaited } from "./waiting.ts";

const MOST_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const CREDENTIALS = ["authorization", "cookie", "proxy-authorization"];
const ABOUT_THE_BODY = ["content-encoding", "content-language", "content-length", "content-type"];

const send = globalThis.fetch;

export function fetch(input: string | URL | Request, options?: RequestInit): Promise<Response> {
  return awaited(() => follow(new Request(input, options), options?.redirect ?? "follow"));
}

/** Packages know a network error by its message, so that stays. A path or a query may be private. */
function blame(error: unknown, url: string): never {
  if (error instanceof TypeError && error.message.startsWith("NetworkError")) {
    error.cause ??= `a failed request to ${new URL(url).origin}`;
  }
  throw error;
}

/** The host judges each request anew, and adds a secret only for the host that it belongs to. */
async function follow(request: Request, redirect: string): Promise<Response> {
  const [headers, signal] = [new Headers(request.headers), request.signal];
  let { url, method } = request;
  let body = hasBody(request) ? await request.arrayBuffer() : undefined;
  for (let count = 0; count <= MOST_REDIRECTS; count++) {
    const response = await send(url, { method, headers: [...headers], body, signal }).catch(
      (error) => blame(error, url),
    );
    const { status } = response;
    const location = response.headers.get("location");
    if (redirect === "manual" || location === null || !REDIRECTS.includes(status)) {
      return Object.defineProperties(response, {
        url: { value: url },
        redirected: { value: count > 0 },
      });
    }
    if (redirect === "error") throw new TypeError(`${request.url} redirects`);

    const next = new URL(location, url);
    if (next.origin !== new URL(url).origin) CREDENTIALS.forEach((name) => headers.delete(name));
    if (status === 303 ? method !== "HEAD" : status < 303 && method === "POST") {
      [method, body] = ["GET", undefined];
      ABOUT_THE_BODY.forEach((name) => headers.delete(name));
    }
    url = next.href;
  }
  throw new TypeError(`${request.url} redirects more than ${MOST_REDIRECTS} times`);
}
