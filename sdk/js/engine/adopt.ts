// The host's bindings live in a global of their own. What they give or throw fails every
// `instanceof` of the author's, so it is made anew here.

/** Calls one of the host's functions. */
export function adopting<T>(call: () => T): T {
  try {
    return adopt(call()) as T;
  } catch (error) {
    if (error instanceof Error || !Error.isError(error)) throw error;
    const { name, message } = error as Error;
    throw name === "TypeError" ? new TypeError(message) : new Error(message);
  }
}

/** An interface of the host's, with each function called through `adopting`. */
export function adopted<T extends object>(functions: T): T {
  const entries = Object.entries(functions).map(([name, call]) => [
    name,
    (...values: unknown[]) => adopting(() => call(...values)),
  ]);
  return Object.fromEntries(entries);
}

function adopt(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (ArrayBuffer.isView(value)) return new Uint8Array(value as Uint8Array);
  if (Array.isArray(value)) return Array.from(value, adopt);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, adopt(item)]));
}
