// From what a tool gives to the JSON that the host takes. The host refuses JSON of another type, and
// says where it is. Refused here is what would turn into other JSON unnoticed.

import type { Member, Shape } from "../source.ts";
import { type Fields, own, writable } from "./values.ts";

const ANY: Shape = { kind: "json" };
const PLAIN = ["Object", "Module"];
/** Deeper than the host reads JSON. */
const MOST_DEPTH = 200;

/** Where a value lies in the result. */
type Place = (string | number)[];

export function writeResult(shape: Shape, value: unknown): string {
  return JSON.stringify(toJson(shape, value, [])) ?? "null";
}

/** A thrown value of the declared error type is spelled as callers know that type. */
export function writeThrown(shape: Shape, thrown: unknown): unknown {
  const isDeclared =
    shape.kind === "record"
      ? shape.members.some((it) => Object.hasOwn(Object(thrown), it.key))
      : shape.kind === "variant";
  return isDeclared && kindOf(thrown) === "Object" ? toJson(shape, thrown, []) : thrown;
}

/** As in `Map` or `Promise`. An instance of a class is an `Object`, unless it says otherwise. */
function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

function refuse(what: string, place: Place, why: string): never {
  const steps = place.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`));
  throw `The tool returned ${what}${steps.length > 0 ? ` at \`result${steps.join("")}\`` : ""}, ${why}.`;
}

function mismatch(value: unknown, place: Place, wanted: string): never {
  const kind = kindOf(value);
  const why = kind === "Promise" ? "which it did not await" : `where ${wanted} belongs`;
  refuse(`${/^[AEIO]/.test(kind) ? "an" : "a"} ${kind}`, place, why);
}

function toJson(shape: Shape, value: unknown, place: Place): unknown {
  if (value === undefined || value === null) return value;
  if (shape.kind === "option") return toJson(shape.item, value, place);
  if (shape.kind === "bytes") {
    return value instanceof Uint8Array ? value.toBase64() : mismatch(value, place, "a Uint8Array");
  }
  switch (typeof value) {
    case "object":
      if (place.length > MOST_DEPTH) refuse("a value", [], "which holds itself or is too deep");
      return fromObject(shape, value, place);
    case "number":
      if (!Number.isFinite(value)) refuse(String(value), place, "which JSON cannot hold");
      if (shape.kind === "bigint" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
        refuse(String(value), place, "which is too large to be exact. Use a bigint");
      }
      return value;
    case "function":
    case "symbol":
      return mismatch(value, place, "plain data");
    default:
      return writable(value);
  }
}

function below(place: Place, step: string | number, shape: Shape, value: unknown): unknown {
  place.push(step);
  const json = toJson(shape, value, place);
  place.pop();
  return json;
}

function fromObject(shape: Shape, value: object, place: Place): unknown {
  const fields = value as Fields;
  if (shape.kind === "list" && Symbol.iterator in value) {
    return Array.from(value as Iterable<unknown>, (item, at) => below(place, at, shape.item, item));
  }
  if (Array.isArray(value)) {
    const shapes = shape.kind === "tuple" ? shape.items : [];
    return value.map((item, at) => below(place, at, shapes[at] ?? ANY, item));
  }
  if (shape.kind === "record") return fromRecord(shape.members, fields, place);
  const chosen = shape.kind === "variant" && shape.members.find((it) => it.key === fields.tag);
  if (chosen) return { [chosen.name]: below(place, "val", chosen.shape, fields.val) ?? null };

  if (typeof fields.toJSON === "function") {
    const json: unknown = fields.toJSON();
    if (json !== value) return toJson(shape, json, place);
  }
  if (value instanceof Set && shape.kind === "json") return fromObject(ANY, [...value], place);
  const isPlain =
    Object.getPrototypeOf(value) === Object.prototype || PLAIN.includes(kindOf(value));
  if (shape.kind === "map" && (isPlain || value instanceof Map)) {
    return fromMap(shape.item, value instanceof Map ? [...value] : Object.entries(value), place);
  }
  if (shape.kind === "json" && value instanceof Map) return fromMap(ANY, [...value], place);
  if (!isPlain) mismatch(value, place, "plain data");
  const json: Fields = Object.create(null);
  for (const key of Object.keys(value)) json[key] = below(place, key, ANY, fields[key]);
  return json;
}

function fromRecord(members: Member[], fields: Fields, place: Place): Fields {
  if (fields instanceof Map || fields instanceof Promise) mismatch(fields, place, "an object");
  const json: Fields = {};
  for (const { name, key, shape } of members) {
    // A class's getter counts, but not what every object inherits, such as `constructor`.
    const item = key in Object.prototype ? own(fields, key) : fields[key];
    if (item === undefined && own(fields, name) !== undefined) {
      refuse(`\`${name}\``, place, `but in JavaScript that field is \`${key}\``);
    }
    json[name] = below(place, key, shape, item);
  }
  return json;
}

function fromMap(shape: Shape, entries: [unknown, unknown][], place: Place): Fields {
  const json: Fields = Object.create(null);
  const keys: string[] = [];
  for (const [given, item] of entries) {
    if (Object(given) === given) mismatch(given, place, "a key");
    const key = String(given).toWellFormed();
    if (!(key in json)) keys.push(key);
    json[key] = below(place, key, shape, item) ?? null;
  }
  // An object by itself would list the keys that are integers first.
  return new Proxy(json, { ownKeys: () => keys });
}
