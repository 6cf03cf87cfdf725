// Each tool as the engine needs it: where its function is, and how its values are converted.

import type { Member, Shape, Tool } from "../source.ts";
import { type Func, type Type, type Typed, type Wit, camelCase, snakeCase } from "./wit.ts";

export function toolsOf(wit: Wit): Record<string, Tool> {
  const tool = (owner: string[], it: Func): [string, Tool] => [
    snakeCase(it.name),
    {
      path: [...owner, it.name].map(camelCase),
      parameters: members(wit, it.params, camelCase),
      result: wit.success(it) === undefined ? undefined : shapeOf(wit, wit.success(it)),
      error: shapeOf(wit, wit.failure(it)),
    },
  ];
  const exported = wit.exports();
  return Object.fromEntries(
    exported.flatMap((it) =>
      "functions" in it ? it.functions.map((each) => tool([it.name], each)) : [tool([], it)],
    ),
  );
}

function members(wit: Wit, typed: Typed[], keyOf: (name: string) => string): Member[] {
  return typed.map(({ name, type }) => ({
    name: snakeCase(name),
    key: keyOf(name),
    shape: shapeOf(wit, type),
  }));
}

function shapeOf(wit: Wit, type: Type | null | undefined): Shape {
  if (type === undefined || type === null) return { kind: "same" };
  const form = wit.form(type);
  switch (form.is) {
    case "primitive":
      return { kind: ["s64", "u64"].includes(form.name) ? "bigint" : "same" };
    case "path":
    case "enum":
    case "unsupported":
      return { kind: "same" };
    case "flags":
      return { kind: "list", item: { kind: "same" } };
    case "json":
    case "bytes":
      return { kind: form.is };
    case "alias":
      return shapeOf(wit, form.item);
    case "list":
    case "map":
    case "option":
      return { kind: form.is, item: shapeOf(wit, form.item) };
    case "nested-option": {
      // An absent field would not tell `some(none)` from `none`, so it is written as a case is.
      const some = members(wit, [{ name: "some", type: form.item }], snakeCase);
      return { kind: "option", item: { kind: "variant", members: some } };
    }
    case "tuple":
      return { kind: "tuple", items: form.items.map((item) => shapeOf(wit, item)) };
    case "record":
      return { kind: "record", members: members(wit, form.members, camelCase) };
    case "variant":
    case "result":
      return { kind: "variant", members: members(wit, form.members, snakeCase) };
  }
}
