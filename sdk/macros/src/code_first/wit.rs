//! Writes a module's WIT, as its author might have.

use std::collections::{BTreeMap, BTreeSet};

use toolyard_wit::{Need, Stability};

use super::model::{
    HostType, NamedType, NamedTypeKind, RustField, RustFields, RustType, ToolFn, ToolGroup,
    ToolModule,
};
use super::names::escaped;

pub(super) fn write(plugin: &ToolModule) -> String {
    let ToolModule { namespace, name, version, path, groups, .. } = plugin;
    let mut parts = vec![format!("package {}:{}@{version};\n", escaped(namespace), escaped(name))];
    parts.extend(groups.iter().enumerate().map(|(index, group)| interface(plugin, index, group)));

    // A world shares its namespace with the interfaces.
    let mut world = format!("{path}-plugin");
    while groups.iter().any(|group| group.name == world) {
        world.push_str("-world");
    }
    let exports = groups.iter().map(|group| format!("export {};\n", escaped(&group.name)));
    parts.push(block("world", &world, &exports.collect::<String>()));
    parts.join("\n")
}

fn interface(plugin: &ToolModule, index: usize, group: &ToolGroup) -> String {
    let own: Vec<_> = plugin.types.iter().filter(|named| named.group == index).collect();
    let fields = own.iter().flat_map(|named| named.all_fields()).flat_map(|fields| &fields.list);
    let mut mentioned: Vec<_> = fields.map(|field| &field.ty).collect();
    for tool in &group.tools {
        mentioned.extend(tool.parameters.iter().map(|parameter| &parameter.ty).chain(&tool.output));
    }

    let mut parts = vec![uses(plugin, index, mentioned)];
    parts.retain(|uses| !uses.is_empty());
    parts.extend(own.iter().flat_map(|named| definitions(named)));
    parts.extend(group.tools.iter().map(|tool| function(tool, &plugin.version)));
    // Not on the world, where they would be lost when the crate's modules are joined.
    let docs = comment(group.docs.iter().cloned().chain(tags(&plugin.needs)));
    docs + &block("interface", &group.name, &parts.join("\n"))
}

/// The `use` lines for those of `types` that are declared elsewhere.
fn uses(plugin: &ToolModule, group: usize, mut types: Vec<&RustType>) -> String {
    let mut used = BTreeMap::<String, BTreeSet<String>>::new();
    while let Some(ty) = types.pop() {
        types.extend(ty.parts());
        let of_host = |interface: &str, HostType { name, alias }: &HostType| {
            let item = if name == alias { alias.clone() } else { format!("{name} as {alias}") };
            (format!("toolyard:plugin/{interface}@0.1.1"), item)
        };
        let (source, item) = match ty {
            RustType::Handle(host) => of_host("files", host),
            RustType::Json(host) | RustType::Map(host, _) => of_host("types", host),
            RustType::Named(named) if named.group != group => {
                (escaped(&plugin.groups[named.group].name), type_name(ty))
            }
            _ => continue,
        };
        used.entry(source).or_default().insert(item);
    }
    let line = |(source, names)| format!("use {source}.{{{}}};\n", commas(names));
    used.into_iter().map(line).collect()
}

fn definitions(named: &NamedType) -> Vec<String> {
    let record = |fields: &RustFields| {
        let field = |RustField { name, docs, ty, .. }: &RustField| {
            format!("{}{}: {},\n", comment(docs), escaped(name), type_name(ty))
        };
        let body: String = fields.list.iter().map(field).collect();
        Some(block("record", fields.record.as_ref()?, &body))
    };
    let (mut parts, own) = match &named.kind {
        NamedTypeKind::Struct(fields) => {
            let alias = || format!("type {} = {};\n", escaped(&named.name), payload(fields));
            (Vec::new(), record(fields).unwrap_or_else(alias))
        }
        NamedTypeKind::Enum(cases) => {
            let mut keyword = "enum";
            let mut body = String::new();
            for case in cases {
                body += &(comment(&case.docs) + &escaped(&case.name));
                if !case.fields.list.is_empty() {
                    keyword = "variant";
                    body += &format!("({})", payload(&case.fields));
                }
                body += ",\n";
            }
            let records = cases.iter().filter_map(|case| record(&case.fields));
            (records.collect(), block(keyword, &named.name, &body))
        }
    };
    parts.push(comment(&named.docs) + &own);
    parts
}

fn payload(fields: &RustFields) -> String {
    match (&fields.record, &fields.list[..]) {
        (Some(record), _) => escaped(record),
        (None, [only]) => type_name(&only.ty),
        (None, list) => format!("tuple<{}>", commas(list.iter().map(|field| type_name(&field.ty)))),
    }
}

fn function(tool: &ToolFn, version: &str) -> String {
    let effect = tool.effect.map(|effect| format!("@effect {effect}"));
    let docs = comment(tool.docs.iter().cloned().chain(effect).chain(tags(&tool.needs)));
    let gates = match tool.stability {
        Stability::Preliminary => "@unstable(feature = preliminary)\n".into(),
        Stability::Deprecated => {
            format!("@since(version = {version})\n@deprecated(version = {version})\n")
        }
        _ => String::new(),
    };
    let parameters = commas(
        tool.parameters.iter().map(|p| format!("{}: {}", escaped(&p.name), type_name(&p.ty))),
    );
    let result = match (&tool.output, tool.error) {
        (None, None) => String::new(),
        (Some(output), None) => format!(" -> {}", type_name(output)),
        (output, Some(_)) => format!(" -> {}", result(output.as_ref(), Some(&RustType::String))),
    };
    format!("{docs}{gates}{}: func({parameters}){result};\n", escaped(&tool.name))
}

fn type_name(ty: &RustType) -> String {
    match ty {
        RustType::Scalar { wit, .. } => (*wit).into(),
        RustType::String | RustType::Path => "string".into(),
        RustType::Json(host) | RustType::Handle(host) => host.alias.clone(),
        RustType::Map(key, item) => format!("list<tuple<{}, {}>>", key.alias, type_name(item)),
        RustType::List(item) => format!("list<{}>", type_name(item)),
        RustType::Option(inner) => format!("option<{}>", type_name(inner)),
        RustType::Result(ok, err) => result(ok.as_deref(), err.as_deref()),
        RustType::Tuple(types) => format!("tuple<{}>", commas(types.iter().map(type_name))),
        RustType::Named(named) => escaped(&named.name),
    }
}

fn result(ok: Option<&RustType>, err: Option<&RustType>) -> String {
    match (ok.map(type_name), err.map(type_name)) {
        (None, None) => "result".into(),
        (Some(ok), None) => format!("result<{ok}>"),
        (ok, Some(err)) => format!("result<{}, {err}>", ok.as_deref().unwrap_or("_")),
    }
}

fn tags(needs: &[Need]) -> impl Iterator<Item = String> {
    needs.iter().map(|need| format!("@needs {need}"))
}

fn comment(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let line = |text: &str| format!("/// {text}").trim_end().to_owned() + "\n";
    lines.into_iter().map(|text| line(text.as_ref())).collect()
}

fn block(keyword: &str, name: &str, body: &str) -> String {
    let indented = |line: &str| if line.is_empty() { "\n".into() } else { format!("  {line}\n") };
    format!(
        "{keyword} {} {{\n{}}}\n",
        escaped(name),
        body.lines().map(indented).collect::<String>()
    )
}

fn commas(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}
