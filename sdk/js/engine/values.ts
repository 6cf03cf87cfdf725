// From the JSON that the host sends to the values that a tool has.

import type { Member, Shape } from "../source.ts";

export type Fields = Record<string, unknown>;

/** What the engine has, and TypeScript's library does not declare. */
const exact = JSON as unknown as {
  parse(
    text: string,
    reviver: (key: string, value: unknown, context: { source?: string }) => unknown,
  ): Fields;
  rawJSON(text: string): unknown;
};

export function readArguments(parameters: Member[], json: string): unknown[] {
  // A reviver is slow, and shorter integers are exact without one.
  const given: Fields = /\d{16}/.test(json)
    ? exact.parse(json, keepLargeInteger)
    : JSON.parse(json);
  return parameters.map(({ name, shape }) => fromJson(shape, own(given, name)));
}

/** As `JSON.stringify`, but it takes a bigint, and undefined is null. */
export function stringify(value: unknown): string {
  return JSON.stringify(value, (_, it) => writable(it)) ?? "null";
}

/** What `JSON.stringify` is to be given in a value's place. */
export function writable(value: unknown): unknown {
  // A text that was cut in the middle of a character is no JSON to the host.
  if (typeof value === "string") return value.toWellFormed();
  return typeof value === "bigint" ? exact.rawJSON(String(value)) : value;
}

function keepLargeInteger(_: string, value: unknown, { source = "" }): unknown {
  return /^-?\d{16,}$/.test(source) ? BigInt(source) : value;
}

export function own(fields: Fields, name: string): unknown {
  return Object.hasOwn(fields, name) ? fields[name] : undefined;
}

function fromJson(shape: Shape, json: unknown): unknown {
  switch (shape.kind) {
    case "same":
      return typeof json === "bigint" ? Number(json) : (json ?? undefined);
    case "json":
      return JSON.parse(stringify(json));
    case "bigint":
      return BigInt(json as number);
    case "bytes":
      return Uint8Array.fromBase64(json as string);
    case "option":
      return json === undefined || json === null ? undefined : fromJson(shape.item, json);
    case "list":
      return (json as unknown[]).map((item) => fromJson(shape.item, item));
    case "tuple":
      return shape.items.map((item, index) => fromJson(item, (json as unknown[])[index]));
    case "map":
      return new Map(
        Object.entries(json as Fields).map(([key, item]) => [key, fromJson(shape.item, item)]),
      );
    case "record":
      return Object.fromEntries(
        shape.members.map((it) => [it.key, fromJson(it.shape, own(json as Fields, it.name))]),
      );
    case "variant": {
      const chosen = shape.members.find((it) => Object.hasOwn(json as Fields, it.name))!;
      const val = fromJson(chosen.shape, (json as Fields)[chosen.name]);
      return val === undefined ? { tag: chosen.key } : { tag: chosen.key, val };
    }
  }
}
