// A plugin's WIT, from the JSON that wit-parser makes of it.

/** A primitive's name, or an index into the types. */
export type Type = string | number;

export interface Named {
  name: string;
  docs?: { contents?: string };
}

export interface Typed extends Named {
  type?: Type | null;
}

export interface Func extends Named {
  kind: unknown;
  params: Typed[];
  result?: Type;
}

interface Kind {
  type?: Type;
  handle?: { own?: Type; borrow?: Type };
  list?: Type;
  option?: Type;
  tuple?: { types: Type[] };
  result?: { ok: Type | null; err: Type | null };
  record?: { fields: Typed[] };
  variant?: { cases: Typed[] };
  enum?: { cases: Named[] };
  flags?: { flags: Named[] };
}

interface Definition extends Omit<Named, "name"> {
  name: string | null;
  kind: Kind | string;
  owner: { interface?: number } | null;
}

interface Document {
  world: number;
  resolve: {
    worlds: { exports: Record<string, { interface?: { id: number }; function?: Func }> }[];
    interfaces: (Omit<Named, "name"> & {
      name: string | null;
      functions: Record<string, Func>;
      package: number;
    })[];
    types: Definition[];
    packages: { name: string }[];
  };
}

/** What a type is to a tool. */
export type Form =
  | { is: "primitive"; name: string }
  | { is: "json" | "path" | "bytes" | "unsupported" }
  | { is: "alias" | "list" | "map" | "option" | "nested-option"; item: Type }
  | { is: "tuple"; items: Type[] }
  | { is: "record" | "variant" | "result" | "enum" | "flags"; members: Typed[] };

/** An exported interface, or else a function that the world exports itself. */
export type Export = (Named & { functions: Func[] }) | Func;

const PATHS = ["file", "writable-file", "directory", "writable-directory"];

export class Wit {
  readonly #document: Document;

  constructor(document: Document) {
    this.#document = document;
  }

  exports(): Export[] {
    const { resolve, world } = this.#document;
    const isTool = (it: Func) => it.kind === "freestanding";
    return Object.entries(resolve.worlds[world]!.exports).flatMap(([key, item]): Export[] => {
      if (item.function) return [item.function].filter(isTool);
      const { name, docs, functions } = resolve.interfaces[item.interface!.id]!;
      const tools = Object.values(functions).filter(isTool);
      return tools.length > 0 ? [{ name: name ?? key, docs, functions: tools }] : [];
    });
  }

  /** Its name and docs, if it has a name that is not `toolyard:plugin`'s. */
  named(type: Type): Named | undefined {
    if (typeof type === "string" || this.#hostName(type)) return undefined;
    const { name, docs } = this.#definition(type);
    const original = this.#kind(type).type;
    // A `use` makes another type of the same name.
    const isUse = typeof original === "number" && this.#definition(original).name === name;
    return name === null || isUse ? undefined : { name, docs };
  }

  /** The type of what a function gives when it does not fail. */
  success(func: Func): Type | undefined {
    const cases = this.#cases(func);
    return cases ? (cases.ok ?? undefined) : func.result;
  }

  failure(func: Func): Type | undefined {
    return this.#cases(func)?.err ?? undefined;
  }

  isOptional(type: Type): boolean {
    return this.#kind(this.#aliases(type).at(-1)!).option !== undefined;
  }

  form(type: Type): Form {
    if (typeof type === "string") return { is: "primitive", name: type };
    const [host = "", kind] = [this.#hostName(type), this.#kind(type)];
    if (host === "json") return { is: "json" };
    if (PATHS.includes(host)) return { is: "path" };
    const original = kind.type ?? kind.handle?.own ?? kind.handle?.borrow;
    if (original !== undefined) return { is: "alias", item: original };
    if (kind.list !== undefined) return this.#list(kind.list);
    if (kind.option !== undefined) {
      return { is: this.isOptional(kind.option) ? "nested-option" : "option", item: kind.option };
    }
    if (kind.tuple) return { is: "tuple", items: kind.tuple.types };
    if (kind.record) return { is: "record", members: kind.record.fields };
    if (kind.variant) return { is: "variant", members: kind.variant.cases };
    if (kind.enum) return { is: "enum", members: kind.enum.cases };
    if (kind.flags) return { is: "flags", members: kind.flags.flags };
    if (!kind.result) return { is: "unsupported" };
    return {
      is: "result",
      members: Object.entries(kind.result).map(([name, type]) => ({ name, type })),
    };
  }

  #cases({ result }: Func): Kind["result"] {
    return result === undefined ? undefined : this.#kind(this.#aliases(result).at(-1)!).result;
  }

  #list(item: Type): Form {
    const original = this.#aliases(item).at(-1)!;
    if (original === "u8") return { is: "bytes" };
    const types = this.#kind(original).tuple?.types ?? [];
    const isMap =
      types.length === 2 && this.#aliases(types[0]!).some((it) => this.#hostName(it) === "map-key");
    return isMap ? { is: "map", item: types[1]! } : { is: "list", item };
  }

  /** A type, and each that it is another name for. */
  #aliases(type: Type): Type[] {
    const original = this.#kind(type).type;
    return original === undefined ? [type] : [type, ...this.#aliases(original)];
  }

  #definition(type: number): Definition {
    return this.#document.resolve.types[type]!;
  }

  #kind(type: Type): Kind {
    const kind = typeof type === "string" ? type : this.#definition(type).kind;
    return typeof kind === "string" ? {} : kind;
  }

  /** Its name, if `toolyard:plugin` defines it. */
  #hostName(type: Type): string | undefined {
    if (typeof type === "string") return undefined;
    const { interfaces, packages } = this.#document.resolve;
    const { name, owner } = this.#definition(type);
    const home = packages[interfaces[owner?.interface ?? -1]?.package ?? -1];
    return home?.name.startsWith("toolyard:plugin@") ? (name ?? undefined) : undefined;
  }
}

/** As JSON has a name. */
export function snakeCase(name: string): string {
  return name.toLowerCase().replaceAll("-", "_");
}

export function camelCase(name: string): string {
  return name.toLowerCase().replace(/-(.)/g, (_, first: string) => first.toUpperCase());
}
