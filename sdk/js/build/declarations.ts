// `#tools`: the TypeScript types of a plugin's WIT.

import {
  type Func,
  type Named,
  type Type,
  type Typed,
  type Wit,
  camelCase,
  snakeCase,
} from "./wit.ts";

const HEADER = `// Written by \`toolyard build\` from wit/. Edit that instead.

/** What a tool may return for a \`T\`: a plain object stands for a map too. */
type _Returned<T> = T extends globalThis.Map<string, infer Item>
  ? globalThis.ReadonlyMap<string, _Returned<Item>> | { readonly [key: string]: _Returned<Item> }
  : T extends globalThis.Uint8Array
    ? T
    : T extends object
      ? { readonly [Key in keyof T]: _Returned<T[Key]> }
      : T;
type _Answer<T> = _Returned<T> | globalThis.Promise<_Returned<T>>;
`;

const PRIMITIVES: Record<string, string> = {
  bool: "boolean",
  char: "string",
  string: "string",
  s64: "bigint",
  u64: "bigint",
};

/** The words that cannot name a parameter. */
const RESERVED =
  `arguments await break case catch class const continue debugger default delete do else enum eval export
  extends false finally for function if implements import in instanceof interface let new null package private protected
  public return static super switch this throw true try typeof var void while with yield`.split(
    /\s+/,
  );

export function declarations(wit: Wit): string {
  const written: string[] = [];
  const names = new Map<Type, string>();
  const taken = new Set<string>();

  /** Two interfaces may each have a type of one name. The later gets a number. */
  function declare({ name, docs }: Named, suffix: string, definition: string): string {
    const wanted = camelCase(name).replace(/^./, (first) => first.toUpperCase()) + suffix;
    let free = wanted;
    for (let count = 2; taken.has(free); count++) free = wanted + count;
    taken.add(free);
    written.push(`${comment({ name, docs }, "")}export type ${free} = ${definition};\n`);
    return free;
  }

  function typeOf(type: Type): string {
    const named = wit.named(type);
    if (named && !names.has(type)) names.set(type, declare(named, "", spelledOut(type)));
    return names.get(type) ?? spelledOut(type);
  }

  function spelledOut(type: Type): string {
    const form = wit.form(type);
    switch (form.is) {
      case "primitive":
        return PRIMITIVES[form.name] ?? "number";
      case "json":
      case "unsupported":
        return "unknown";
      case "path":
        return "string";
      case "bytes":
        return "globalThis.Uint8Array";
      case "alias":
        return typeOf(form.item);
      case "list":
        return listOf(typeOf(form.item));
      case "map":
        return `globalThis.Map<string, ${typeOf(form.item)}>`;
      case "option":
        return `${typeOf(form.item)} | undefined`;
      case "nested-option":
        return `${caseOf({ name: "some", type: form.item })} | undefined`;
      case "tuple":
        return `[${form.items.map(typeOf).join(", ")}]`;
      case "record":
        return block(
          form.members,
          (it) =>
            `${camelCase(it.name)}${wit.isOptional(it.type!) ? "?" : ""}: ${typeOf(it.type!)}`,
        );
      case "enum":
        return form.members.map(literal).join(" | ");
      case "flags":
        return listOf(form.members.map(literal).join(" | "));
      case "variant":
      case "result":
        return form.members.map(caseOf).join(" | ");
    }
  }

  function caseOf(it: Typed): string {
    const val = it.type === undefined || it.type === null ? "" : `; val: ${typeOf(it.type)}`;
    return `{ tag: ${literal(it)}${val} }`;
  }

  /** As a property and not a method, whose parameters TypeScript would compare loosely. */
  function signature(tool: Func): string {
    const parameters = tool.params.map(({ name, type }) => {
      const key = camelCase(name);
      return `${RESERVED.includes(key) ? `${key}_` : key}: ${typeOf(type!)}`;
    });
    const success = wit.success(tool);
    return `(${parameters.join(", ")}) => _Answer<${success === undefined ? "void" : typeOf(success)}>`;
  }

  for (const it of wit.exports()) {
    if ("functions" in it) {
      declare(
        it,
        "Tools",
        block(it.functions, (tool) => `${camelCase(tool.name)}: ${signature(tool)}`),
      );
    } else {
      declare(it, "Tool", signature(it));
    }
  }
  return [HEADER, ...written, "export {};\n"].join("\n");
}

function literal({ name }: Named): string {
  return `"${snakeCase(name)}"`;
}

function listOf(item: string): string {
  return item.includes("|") ? `(${item})[]` : `${item}[]`;
}

function block<T extends Named>(members: T[], line: (member: T) => string): string {
  return `{\n${members.map((it) => `${comment(it, "  ")}  ${line(it)};\n`).join("")}}`;
}

function comment({ docs }: Named, indent: string): string {
  const lines = docs?.contents?.trim().replaceAll("*/", "*\\/").split("\n");
  if (lines === undefined) return "";
  if (lines.length === 1) return `${indent}/** ${lines[0]} */\n`;
  return ["/**", ...lines.map((line) => ` * ${line}`.trimEnd()), " */"]
    .map((line) => `${indent}${line}\n`)
    .join("");
}
