//! Reads the marked module: its attribute, its tools and their groups.

use std::env;

use proc_macro2::TokenStream;
use quote::quote;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Attribute, Error, FnArg, Item, ItemFn, ItemMod, LitStr, Meta, Pat, Signature};
use toolyard_wit::{Effect, Need, Stability};

use super::docs;
use super::model::{ToolFn, ToolGroup, ToolModule, ToolParameter};
use super::names::{self, TakenNames};
use super::sources::{ModuleId, ROOT, Sources};
use super::types::ModuleTypes;

/// The arguments of `#[tool]`.
#[derive(Default)]
struct ToolOptions {
    effect: Option<Effect>,
    stability: Option<Stability>,
    group: Option<LitStr>,
    needs: Vec<Need>,
}

pub(super) fn plugin(arguments: TokenStream, module: &ItemMod) -> syn::Result<ToolModule> {
    if module.content.is_none() {
        return Err(Error::new(module.ident.span(), "write the module's body here, in braces"));
    }
    let sources = Sources::read(module);
    let path = sources.names_below(ROOT, sources.own).into_iter().map(names::of_ident);
    let path = path.collect::<syn::Result<Vec<_>>>()?.join("-");
    let mut docs = docs::read(&module.attrs, None)?;
    let mut plugin = ToolModule {
        namespace: "local".into(),
        name: path.clone(),
        path,
        version: env::var("CARGO_PKG_VERSION").unwrap_or_else(|_| "0.0.0".into()),
        needs: take_needs(&mut docs),
        groups: Vec::new(),
        types: Vec::new(),
    };
    syn::meta::parser(|argument| module_argument(&argument, &mut plugin)).parse2(arguments)?;

    let mut taken = TakenNames::default();
    let mut marked = Vec::new();
    for scope in tool_modules(&sources, sources.own) {
        for item in &sources.modules[scope].items {
            let Some((function, marker)) = marked_function(item)? else { continue };
            let options = options(marker)?;
            let group = group_index(&mut plugin.groups, options.group.as_ref(), module, &docs)?;
            marked.push((group, scope, taken.claim(&function.sig.ident)?, function, options));
        }
    }
    if marked.is_empty() {
        return Err(Error::new(module.ident.span(), "mark at least one function with `#[tool]`"));
    }

    // Group by group, so that an interface uses types of earlier ones only.
    marked.sort_by_key(|(group, ..)| *group);
    let mut types = ModuleTypes::new(&sources, taken);
    for (group, scope, name, function, options) in marked {
        (types.group, types.scope) = (group, scope);
        let (module, ident) = (sources.module_path(scope), &function.sig.ident);
        let tool = tool(name, quote!(#module::#ident), function, options, &mut types)?;
        plugin.groups[group].tools.push(tool);
    }
    plugin.types = types.into_declared();
    Ok(plugin)
}

/// Takes the `@needs` lines out of a module's doc comment, since they hold for all of its groups.
fn take_needs(docs: &mut Vec<String>) -> Vec<Need> {
    let mut needs = Vec::new();
    docs.retain(|line| {
        let need = line.strip_prefix("@needs ").and_then(|words| words.parse().ok());
        need.map(|need| needs.push(need)).is_none()
    });
    needs
}

/// `module`, and those inside it that are no modules of tools in their own right.
fn tool_modules(sources: &Sources, module: ModuleId) -> Vec<ModuleId> {
    let is_plain = |name: &syn::Ident| {
        let mut items = sources.modules[module].items.iter();
        items.any(|item| matches!(item, Item::Mod(it) if it.ident == *name && shares_the_macro(it)))
    };
    let inner = sources.children(module).filter(|(_, name)| is_plain(name));
    [module].into_iter().chain(inner.flat_map(|(child, _)| tool_modules(sources, child))).collect()
}

fn shares_the_macro(module: &ItemMod) -> bool {
    let is_macro = |it: &Attribute| it.path().segments.last().is_some_and(|it| it.ident == "tools");
    module.content.is_some() && !module.attrs.iter().any(is_macro)
}

/// Removes what only this macro understands: `#[tool]`, and doc comments on parameters.
pub(super) fn remove_markers(item: &mut Item) {
    if let Item::Mod(module) = item
        && shares_the_macro(module)
    {
        module.content.iter_mut().flat_map(|(_, items)| items).for_each(remove_markers);
    }
    let Item::Fn(function) = item else { return };
    function.attrs.retain(|attribute| !attribute.path().is_ident("tool"));
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(parameter) = input {
            parameter.attrs.retain(|attribute| !attribute.path().is_ident("doc"));
        }
    }
}

fn marked_function(item: &Item) -> syn::Result<Option<(&ItemFn, &Attribute)>> {
    let Item::Fn(function) = item else { return Ok(None) };
    let mut markers = function.attrs.iter().filter(|attribute| attribute.path().is_ident("tool"));
    let Some(marker) = markers.next() else { return Ok(None) };
    if let Some(second) = markers.next() {
        return Err(Error::new_spanned(second, "give all the arguments in one `#[tool(…)]`"));
    }
    if let Some(cfg) = function.attrs.iter().find(|attribute| attribute.path().is_ident("cfg")) {
        return Err(Error::new_spanned(cfg, "a tool cannot be conditional: remove this `cfg`"));
    }
    Ok(Some((function, marker)))
}

fn module_argument(argument: &ParseNestedMeta<'_>, plugin: &mut ToolModule) -> syn::Result<()> {
    if argument.path.is_ident("needs") {
        plugin.needs.push(value(argument, str::parse)?);
    } else if argument.path.is_ident("package") {
        let text: LitStr = argument.value()?.parse()?;
        let package = text.value();
        let Some((namespace, name)) = package.split_once(':').filter(|_| !package.contains('@'))
        else {
            return Err(Error::new(
                text.span(),
                "write `namespace:name`; the version is the crate's",
            ));
        };
        plugin.namespace = names::of_text(namespace, text.span())?;
        plugin.name = names::of_text(name, text.span())?;
    } else {
        return Err(argument.error("the arguments are `needs` and `package`"));
    }
    Ok(())
}

fn options(marker: &Attribute) -> syn::Result<ToolOptions> {
    let mut options = ToolOptions::default();
    if matches!(marker.meta, Meta::Path(_)) {
        return Ok(options);
    }
    marker.parse_nested_meta(|argument| {
        let key = argument.path.get_ident().map(ToString::to_string).unwrap_or_default();
        let repeated = match key.as_str() {
            "effect" => options.effect.replace(value(&argument, str::parse)?).is_some(),
            "stability" => options.stability.replace(value(&argument, stability)?).is_some(),
            "group" => options.group.replace(argument.value()?.parse()?).is_some(),
            "needs" => {
                options.needs.push(value(&argument, str::parse)?);
                false
            }
            _ => {
                Err(argument.error("the arguments are `effect`, `stability`, `group` and `needs`"))?
            }
        };
        if repeated { Err(argument.error(format!("`{key}` is given twice"))) } else { Ok(()) }
    })?;
    Ok(options)
}

fn value<T>(
    argument: &ParseNestedMeta<'_>,
    parse: impl Fn(&str) -> Result<T, String>,
) -> syn::Result<T> {
    let text: LitStr = argument.value()?.parse()?;
    parse(&text.value()).map_err(|problem| Error::new(text.span(), problem))
}

fn stability(word: &str) -> Result<Stability, String> {
    match word {
        "stable" => Ok(Stability::Stable),
        "preliminary" => Ok(Stability::Preliminary),
        "deprecated" => Ok(Stability::Deprecated),
        _ => Err(format!("`{word}` is no stability: use `stable`, `preliminary` or `deprecated`")),
    }
}

/// Finds or adds the group with this title. Tools without one are in the module's own group.
fn group_index(
    groups: &mut Vec<ToolGroup>,
    title: Option<&LitStr>,
    module: &ItemMod,
    module_docs: &[String],
) -> syn::Result<usize> {
    let (name, docs) = match title {
        Some(title) => (names::of_text(&title.value(), title.span())?, vec![title.value()]),
        None => (names::of_ident(&module.ident)?, module_docs.to_vec()),
    };
    Ok(groups.iter().position(|group| group.name == name).unwrap_or_else(|| {
        groups.push(ToolGroup { name, docs, tools: Vec::new() });
        groups.len() - 1
    }))
}

fn tool(
    name: String,
    path: TokenStream,
    function: &ItemFn,
    options: ToolOptions,
    types: &mut ModuleTypes<'_>,
) -> syn::Result<ToolFn> {
    check_plain(&function.sig)?;
    let mut taken = TakenNames::default();
    let mut parameters = Vec::new();
    let mut parameter_docs = Vec::new();
    for input in &function.sig.inputs {
        let FnArg::Typed(typed) = input else {
            return Err(Error::new_spanned(input, "a tool is a free function: remove `self`"));
        };
        let Pat::Ident(binding) = &*typed.pat else {
            return Err(Error::new_spanned(
                &typed.pat,
                "name this parameter: callers pass it by name",
            ));
        };
        let name = taken.claim(&binding.ident)?;
        let description = docs::read(&typed.attrs, None)?.join(" ");
        if !description.is_empty() {
            parameter_docs.push(format!("- `{name}`: {description}"));
        }
        let (ty, passing) = types.parameter(&typed.ty)?;
        parameters.push(ToolParameter { name, ty, passing });
    }

    let known: Vec<_> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
    let mut docs = docs::read(&function.attrs, Some(&known))?;
    docs.append(&mut parameter_docs);
    let (output, error) = types.output(&function.sig.output)?;
    Ok(ToolFn {
        path,
        name,
        docs,
        effect: options.effect,
        stability: options.stability.unwrap_or_default(),
        needs: options.needs,
        parameters,
        output,
        error,
    })
}

fn check_plain(signature: &Signature) -> syn::Result<()> {
    let generics = &signature.generics;
    let mistakes = [
        (
            signature.asyncness.map(|word| word.span),
            "a tool cannot be `async`: each call has its own thread, so just block",
        ),
        (
            signature.unsafety.map(|word| word.span),
            "a tool cannot be `unsafe`: a model chooses its arguments",
        ),
        (
            generics.type_params().next().map(Spanned::span),
            "a tool cannot be generic: name the type that callers send",
        ),
    ];
    match mistakes.into_iter().find_map(|(span, problem)| Some(Error::new(span?, problem))) {
        Some(mistake) => Err(mistake),
        None => Ok(()),
    }
}
