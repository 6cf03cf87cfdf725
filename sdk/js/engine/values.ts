// Between the JSON that the host sends and takes, and the values that a tool has.

import type { Member, Shape } from "../source.ts";

type Fields = Record<string, unknown>;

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

export function writeResult(shape: Shape, value: unknown): string {
  return stringify(toJson(shape, value));
}

/** As `JSON.stringify`, but it takes a bigint, and undefined is null. */
export function stringify(value: unknown): string {
  const replace = (_: string, it: unknown) => {
    // A text that was cut in the middle of a character is no JSON to the host.
    if (typeof it === "string") return it.toWellFormed();
    return typeof it === "bigint" ? exact.rawJSON(String(it)) : it;
  };
  return JSON.stringify(value, replace) ?? "null";
}

function keepLargeInteger(_: string, value: unknown, { source = "" }): unknown {
  return /^-?\d{16,}$/.test(source) ? BigInt(source) : value;
}

function own(fields: Fields, name: string): unknown {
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

/** A value of another type is left as it is: the host refuses it, and says where it is. */
function toJson(shape: Shape, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw `The tool returned ${value}, which JSON cannot hold.`;
  }
  if (typeof value !== "object" || value === null) return value;
  const fields = value as Fields;
  switch (shape.kind) {
    case "same":
    case "json":
    case "bigint":
      return value;
    case "bytes":
      return value instanceof Uint8Array ? value.toBase64() : value;
    case "option":
      return toJson(shape.item, value);
    case "list":
      if (!(Symbol.iterator in value)) return value;
      return Array.from(value as Iterable<unknown>, (item) => toJson(shape.item, item));
    case "tuple":
      if (!Array.isArray(value)) return value;
      return value.map((item, index) => toJson(shape.items[index] ?? { kind: "same" }, item));
    case "map": {
      if (Array.isArray(value)) return value;
      const entries = value instanceof Map ? [...value] : Object.entries(value);
      return Object.fromEntries(
        entries.map(([key, item]) => [key, toJson(shape.item, item) ?? null]),
      );
    }
    case "record":
      return Object.fromEntries(
        shape.members.map((it) => [it.name, toJson(it.shape, field(fields, it.key))]),
      );
    case "variant": {
      const chosen = shape.members.find((it) => it.key === fields.tag);
      return chosen ? { [chosen.name]: toJson(chosen.shape, fields.val) ?? null } : value;
    }
  }
}

/** A class's getter counts, but not what every object inherits, such as `constructor`. */
function field(fields: Fields, key: string): unknown {
  return key in Object.prototype ? own(fields, key) : fields[key];
}
