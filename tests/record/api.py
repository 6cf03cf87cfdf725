"""Prints Rust source that compiles only while a crate keeps every public item that it has now.

    RUSTC_BOOTSTRAP=1 cargo rustdoc --package CRATE --lib -- -Zunstable-options --output-format=json
    python3 api.py target/doc/CRATE.json | rustfmt --edition 2024

Items are named by their public paths, so they may move and be re-exported. Anything that this
script does not know how to pin stops it, so that nothing is left out in silence.
"""

import json
import re
import sys
from pathlib import Path

FORMAT = 57
UNSTABLE_TRAITS = {"Freeze", "UnsafeUnpin", "StructuralPartialEq"}
# rustdoc does not say that an item is inside a module that needs a feature.
FEATURE_OF_FOLDER = {"src/mcp/": "mcp", "src/upstream/": "mcp", "src/distribution/oci/": "oci"}

PRELUDE = """\
//! Every public item of `{crate}` as it was released. Written by `tests/record/api.py`.
//!
//! If this does not compile, a user's program no longer does: mend the crate, never this file.

#![allow(unused, deprecated, irrefutable_let_patterns, clippy::all, reason = "generated, and only compiled")]

use std::marker::PhantomData;

/// Unlike a type annotation, this allows no coercion.
fn type_of<T>(_: &T) -> PhantomData<T> {{ PhantomData }}

fn output_of<F: Future + Send>(_: F) -> PhantomData<F::Output> {{ PhantomData }}

fn any<T>() -> T {{ unreachable!() }}
"""


def tagged(value):
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def commas(parts):
    return ", ".join(parts)


class Crate:
    def __init__(self, doc):
        assert doc["format_version"] == FORMAT, "rustdoc's format has changed: review this script"
        self.doc = doc
        root = self.item(doc["root"])
        self.name = root["name"]
        self.public = dict(self.exports(root, self.name))
        self.path_of = {id: path for path, id in reversed(self.public.items())}
        self.own_type = None

    def item(self, id):
        return self.doc["index"].get(str(id))

    def exports(self, module, prefix):
        """Pairs of a public path and an id. Those of globs come first, as others shadow them."""
        named = []
        for item in map(self.item, module["inner"]["module"]["items"]):
            use = item["inner"].get("use")
            if use and use["is_glob"]:
                yield from self.exports(self.item(use["id"]), prefix)
            else:
                named.append(use or item)
        for entry in named:
            path, target = f"{prefix}::{entry['name']}", self.item(entry["id"])
            yield path, entry["id"]
            if target and "module" in target["inner"]:
                yield from self.exports(target, path)

    def path(self, path, borrow="'_"):
        name = self.path_of.get(path["id"]) or self.foreign(path["id"])
        if not path["args"]:
            return name
        kind, args = tagged(path["args"])
        if kind == "parenthesized":
            return f"{name}({commas(map(self.type, args['inputs']))}){self.arrow(args['output'])}"
        parts = [
            self.type(arg["type"], borrow)
            if "type" in arg
            else arg["lifetime"].replace("'_", borrow)
            for arg in args["args"]
        ]
        for it in args["constraints"]:
            parts.append(f"{it['name']} = {self.type(it['binding']['equality']['type'], borrow)}")
        return f"{name}<{commas(parts)}>" if parts else name

    def foreign(self, id):
        """rustdoc gives the module that defines an item, which is often private."""
        crate, *modules, name = self.doc["paths"][str(id)]["path"]
        assert crate != self.name, f"{name} has no public path"
        if crate in ("core", "alloc", "std"):
            return f"std::{modules[0]}::{name}"
        return f"serde::{modules[0]}::{name}" if crate == "serde_core" else f"{crate}::{name}"

    def type(self, value, borrow="'_"):
        """`borrow` stands for each lifetime that is left out."""
        kind, inner = tagged(value)
        match kind:
            case "resolved_path":
                return self.path(inner, borrow)
            case "generic" | "primitive":
                return self.own_type if inner == "Self" else inner
            case "borrowed_ref":
                lifetime = (inner["lifetime"] or borrow).replace("'_", "")
                mutable = "mut " * inner["is_mutable"]
                return f"&{lifetime} {mutable}{self.type(inner['type'], borrow)}"
            case "slice":
                return f"[{self.type(inner, borrow)}]"
            case "tuple":
                return "(" + "".join(self.type(part, borrow) + "," for part in inner) + ")"
            case "impl_trait":
                return f"impl {self.bounds(inner, borrow)}"
            case "dyn_trait" if not inner["lifetime"]:
                return "dyn " + " + ".join(self.path(it["trait"]) for it in inner["traits"])
            case "qualified_path":
                owner = self.type(inner["self_type"])
                return f"<{owner} as {self.path(inner['trait'])}>::{inner['name']}"
        raise NotImplementedError(value)

    def arrow(self, output, borrow="'_"):
        return f" -> {self.type(output, borrow)}" if output else ""

    def bounds(self, bounds, borrow="'_"):
        return " + ".join(
            it.get("outlives") or self.path(it["trait_bound"]["trait"], borrow) for it in bounds
        )

    def function(self, path, item):
        function = item["inner"]["function"]
        header, generics, signature = function["header"], function["generics"], function["sig"]
        assert not header["is_const"] and not header["is_unsafe"], path
        named = [it for it in generics["params"] if not it["kind"]["type"]["is_synthetic"]]
        parameters = [f"{it['name']}: {self.bounds(it['kind']['type']['bounds'])}" for it in named]
        parameters = [parameter.removesuffix(": ") for parameter in parameters]
        if named:
            path += f"::<{commas(it['name'] for it in named)}>"
        inputs, borrow = [], "'_"
        for name, value in signature["inputs"]:
            if name == "self" and "borrowed_ref" in value:
                borrow = "'a"
                inputs.append(self.type(value, borrow))
            elif "impl_trait" in value:
                inputs.append(name.title().replace("_", "") + "Arg")
                parameters.append(f"{inputs[-1]}: {self.bounds(value['impl_trait'])}")
            else:
                inputs.append(self.type(value))
        predicates = [it["bound_predicate"] for it in generics["where_predicates"]]
        where = commas(f"{self.type(it['type'])}: {self.bounds(it['bounds'])}" for it in predicates)
        where = where and f"where {where}"
        lifetimes = ["'a"] * (borrow == "'a")
        output = signature["output"]
        arrow = self.arrow(output, borrow)
        if header["is_async"] or "impl_trait" in (output or {}):
            arguments = commas(f"a{index}: {it}" for index, it in enumerate(inputs))
            body = f"{path}({commas(f'a{index}' for index in range(len(inputs)))})"
            if header["is_async"]:
                arrow = f"-> PhantomData<{self.type(output, borrow) if output else '()'}>"
                body = f"output_of({body})"
            head = f"fn call<{commas(lifetimes + parameters)}>({arguments}) {arrow} {where}"
            return f"const _: () = {{ {head} {{ {body} }} }};"
        pointer = "for<'a> " * len(lifetimes) + f"fn({commas(inputs)}){arrow}"
        if not parameters:
            return f"const _: {pointer} = {path};"
        head = f"fn call<{commas(parameters)}>() {where}"
        return f"const _: () = {{ {head} {{ let _: {pointer} = {path}; }} }};"

    def fields(self, path, owner, fields, is_complete):
        """Reads each field and, if users can build the value, builds it."""
        fields = [self.item(id) for id in fields if id is not None]
        types = {it["name"]: self.type(it["inner"]["struct_field"]) for it in fields}
        for name, field in types.items():
            binding = "field" if name == "field" else f"{name}: field"
            check = f"let _: PhantomData<{field}> = type_of(field);"
            yield f"const _: fn(&{owner}) = |it| if let {path} {{ {binding}, .. }} = it {{ {check} }};"
        if is_complete:
            values = commas(f"{name}: any()" for name in types)
            yield f"const _: fn() -> {owner} = || {path} {{ {values} }};"

    def struct(self, path, item):
        kind, inner = tagged(item["inner"]["struct"]["kind"])
        fields = inner["fields"] if kind == "plain" else inner
        is_private = inner["has_stripped_fields"] if kind == "plain" else None in inner
        is_complete = not is_private and "non_exhaustive" not in item["attrs"]
        yield from self.fields(path, path, fields, is_complete)

    def enum(self, path, item):
        variants = list(map(self.item, item["inner"]["enum"]["variants"]))
        is_plain = all(it["inner"]["variant"]["kind"] == "plain" for it in variants)
        for number, variant in enumerate(variants):
            name = f"{path}::{variant['name']}"
            kind, inner = tagged(variant["inner"]["variant"]["kind"])
            is_complete = "non_exhaustive" not in variant["attrs"]
            if is_plain:
                # Casts and derived comparisons show the order.
                yield f"const _: () = assert!({name} as usize == {number});"
            elif kind == "plain":
                yield f"const _: fn() -> {path} = || {name};"
            elif kind == "tuple" and is_complete:
                types = (self.type(self.item(id)["inner"]["struct_field"]) for id in inner)
                yield f"const _: fn({commas(types)}) -> {path} = {name};"
            else:
                fields = inner if kind == "tuple" else inner["fields"]
                yield from self.fields(name, path, fields, is_complete)
        if "non_exhaustive" not in item["attrs"]:
            arms = "".join(f"{path}::{it['name']} {{ .. }} => {{}}" for it in variants)
            yield f"const _: fn({path}) = |it| match it {{ {arms} }};"

    def trait(self, path, item):
        """Implements it, calls it, and relies on its supertraits."""
        trait = item["inner"]["trait"]
        assert not trait["is_dyn_compatible"], path
        self.own_type, methods, calls = "Self", "", ""
        for method in map(self.item, trait["items"]):
            signature = method["inner"]["function"]["sig"]
            types = [self.type(value) for _, value in signature["inputs"]]
            assert types[0] == "& Self" and "impl_trait" in signature["output"], path
            name, arrow = method["name"], self.arrow(signature["output"])
            rest = commas(f"a{index}: {it}" for index, it in enumerate(types[1:]))
            passed = commas(f"a{index}" for index in range(len(types) - 1))
            methods += f"fn {name}(&self, {rest}) {arrow} {{ async {{ any() }} }}"
            calls += f"fn {name}(it: &impl {path}, {rest}) {arrow} {{ it.{name}({passed}) }}"
        supertraits = f"fn has<T: {self.bounds(trait['bounds'])}>() {{}}"
        # This type has the supertraits and no others, so a new one is noticed.
        own = f"struct Own(Box<dyn {self.bounds(trait['bounds'])}>);"
        yield (
            f"const _: () = {{ {own} impl {path} for Own {{ {methods} }} {calls}"
            f"{supertraits} fn implies<T: {path}>() {{ has::<T>() }} }};"
        )

    def impls(self, path, ids):
        traits = []
        for item in map(self.item, ids):
            block = item["inner"]["impl"]
            members = list(map(self.item, block["items"]))
            if block["blanket_impl"] or block["is_negative"]:
                continue
            if not block["trait"]:
                for it in members:
                    yield gate(it) + self.function(f"{path}::{it['name']}", it)
            elif block["trait"]["path"] not in UNSTABLE_TRAITS:
                assert not gate(item), path
                bound, target = self.bound(block, members), self.type(block["for"])
                if target == path:
                    traits.append(bound)
                else:
                    yield implements(target, [bound])
        yield implements(path, sorted(traits))

    def bound(self, block, members):
        bound = self.path(block["trait"])
        types = [it for it in members if "assoc_type" in it["inner"]]
        if types:
            pairs = (
                f"{it['name']} = {self.type(it['inner']['assoc_type']['type'])}" for it in types
            )
            bound += f"<{commas(pairs)}>"
        lifetimes = commas(it["name"] for it in block["generics"]["params"])
        return f"for<{lifetimes}> {bound}" if lifetimes else bound

    def pins(self, path, id):
        item = self.item(id)
        # An item of another crate, such as a macro, is only named.
        kind, inner = tagged(item["inner"]) if item else ("module", None)
        self.own_type = path
        yield f"\n{gate(item) if item else ''}use {path} as _;"
        match kind:
            case "module":
                pass
            case "function":
                yield self.function(path, item)
            case "type_alias":
                yield f"const _: fn({path}) -> {self.type(inner['type'])} = |it| it;"
            case "trait":
                yield from self.trait(path, item)
            case "struct" | "enum":
                assert not inner["generics"]["params"], path
                yield from getattr(self, kind)(path, item)
                yield from self.impls(path, inner["impls"])
            case _:
                raise NotImplementedError(f"{path} is a {kind}")


def implements(target, bounds):
    where = commas(f"T: {bound}" for bound in bounds)
    return f"const _: () = {{ const fn has<T>() where {where} {{}} has::<{target}>() }};"


def gate(item):
    features = re.findall(r'name: "feature", value: Some\("(\w+)"\)', str(item["attrs"]))
    file = item["span"]["filename"] if item["span"] else ""
    features += [feature for folder, feature in FEATURE_OF_FOLDER.items() if folder in file]
    return "".join(f'#[cfg(feature = "{feature}")] ' for feature in features)


if __name__ == "__main__":
    crate = Crate(json.loads(Path(sys.argv[1]).read_text()))
    print(PRELUDE.format(crate=crate.name))
    for path, id in crate.public.items():
        print("\n".join(crate.pins(path, id)))
