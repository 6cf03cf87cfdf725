//! Which WIT type a Rust type is, and advice where there is none.
//!
//! A type of another crate is known by its name alone. A name that means something else fails
//! later, in the glue, as a mismatch of types.

use std::rc::Rc;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, GenericArgument, Item, LitStr, PathArguments, ReturnType};

use super::docs;
use super::model::{
    Fallback, HostType, NamedType, NamedTypeKind, Passing, RustCase, RustField, RustFields,
    RustType,
};
use super::names::{self, TakenNames};
use super::resolve::{Definition, Meaning};
use super::serde::{Place, SerdeDefault, SerdeOptions};
use super::sources::{ModuleId, Sources};

/// Each scalar's name in Rust, in WIT, and in the bindings. Pointers have 32 bits in a guest.
const SCALARS: [(&str, &str, &str); 14] = [
    ("bool", "bool", "bool"),
    ("char", "char", "char"),
    ("f32", "f32", "f32"),
    ("f64", "f64", "f64"),
    ("i8", "s8", "i8"),
    ("i16", "s16", "i16"),
    ("i32", "s32", "i32"),
    ("i64", "s64", "i64"),
    ("isize", "s32", "i32"),
    ("u8", "u8", "u8"),
    ("u16", "u16", "u16"),
    ("u32", "u32", "u32"),
    ("u64", "u64", "u64"),
    ("usize", "u32", "u32"),
];

/// Each type of `toolyard:plugin`, by its name in Rust and in WIT. The first four are handles.
const HOST_TYPES: [(&str, &str); 6] = [
    ("Directory", "directory"),
    ("WritableDirectory", "writable-directory"),
    ("File", "file"),
    ("WritableFile", "writable-file"),
    ("Value", "json"),
    ("MapKey", "map-key"),
];

/// Names that the generated bindings use for themselves.
const RESERVED: [&str; 5] = ["guest", "option", "result", "string", "vec"];

/// The crate's types, declared as tools turn out to use them.
pub(super) struct ModuleTypes<'a> {
    sources: &'a Sources,
    taken: TakenNames,
    host_types: [HostType; 6],
    /// The definitions being read, outermost first.
    open: Vec<Definition<'a>>,
    /// The module in which the type being read is written.
    pub scope: ModuleId,
    /// The group whose tools are being read.
    pub group: usize,
    declared: Vec<(Definition<'a>, Rc<NamedType>)>,
}

/// What a struct or a case lays down for its fields.
struct FieldRules<'a> {
    rename_all: Option<&'a LitStr>,
    /// An expression for a whole value, whose fields fill those that are left out.
    default: Option<TokenStream>,
    /// The path of the struct or enum.
    owner: &'a TokenStream,
    /// A case's fields are as visible as its enum.
    is_case: bool,
}

impl<'a> ModuleTypes<'a> {
    pub fn new(sources: &'a Sources, mut taken: TakenNames) -> Self {
        for name in RESERVED {
            taken.claim_for_type(name.into());
        }
        let host_types =
            HOST_TYPES.map(|(_, name)| HostType { name, alias: taken.claim_for_type(name.into()) });
        let (open, declared) = (Vec::new(), Vec::new());
        Self { sources, taken, host_types, open, scope: sources.own, group: 0, declared }
    }

    /// In the order of first use.
    pub fn into_declared(self) -> Vec<Rc<NamedType>> {
        self.declared.into_iter().map(|(_, named)| named).collect()
    }

    /// Only a parameter may be a file or a folder, and it may be borrowed.
    pub fn parameter(&mut self, ty: &syn::Type) -> syn::Result<(RustType, Passing)> {
        let optional = match last_segment(ty) {
            Some((name, arguments)) if name == "Option" => arguments.first().copied(),
            _ => None,
        };
        let (inner, passing) = match (plain(optional.unwrap_or(ty)), optional) {
            (syn::Type::Reference(reference), _) if reference.mutability.is_some() => {
                return Err(refusal(ty, "a caller never sees a change, so take the value itself"));
            }
            (syn::Type::Reference(reference), None) => (&*reference.elem, Passing::Borrowed),
            (syn::Type::Reference(reference), _) => (&*reference.elem, Passing::OptionalBorrowed),
            (owned, _) => (owned, Passing::Owned),
        };
        let inner = match (plain(inner), self.meaning(inner)) {
            (syn::Type::Slice(slice), _) => RustType::List(self.read(&slice.elem)?.into()),
            (_, Some(Meaning::Outside(name))) => match name.to_string().as_str() {
                name if is_handle(name) => RustType::Handle(self.host_type(name)),
                "str" => RustType::String,
                "Path" => RustType::Path,
                _ => self.read(inner)?,
            },
            _ => self.read(inner)?,
        };
        Ok((if optional.is_some() { RustType::Option(inner.into()) } else { inner }, passing))
    }

    /// What a tool returns, and where its error type is written. Any `Result` will do, such as
    /// `io::Result<T>`, because an error only has to be shown.
    pub fn output(&mut self, output: &ReturnType) -> syn::Result<(Option<RustType>, Option<Span>)> {
        let ReturnType::Type(_, ty) = output else { return Ok((None, None)) };
        let (value, error) = match last_segment(ty) {
            Some((name, arguments)) if name == "Result" && !arguments.is_empty() => {
                (arguments[0], Some(arguments.get(1).map_or(ty.span(), Spanned::span)))
            }
            _ => (&**ty, None),
        };
        if let syn::Type::Reference(reference) = plain(value)
            && last_segment(&reference.elem).is_some_and(|(name, _)| name == "str")
        {
            return Ok((Some(RustType::String), error));
        }
        Ok((self.read_or_unit(value)?, error))
    }

    fn read_or_unit(&mut self, ty: &syn::Type) -> syn::Result<Option<RustType>> {
        let is_unit = matches!(plain(ty), syn::Type::Tuple(tuple) if tuple.elems.is_empty());
        if is_unit { Ok(None) } else { self.read(ty).map(Some) }
    }

    fn read(&mut self, ty: &syn::Type) -> syn::Result<RustType> {
        let advice = match (plain(ty), last_segment(ty)) {
            (_, Some((name, arguments))) => {
                return match self.meaning(ty) {
                    Some(Meaning::Type(definition)) => self.read_defined(ty, definition),
                    Some(Meaning::Outside(name)) => self.read_outside(ty, &name, &arguments),
                    _ => self.read_outside(ty, name, &arguments),
                };
            }
            (syn::Type::Tuple(tuple), _) if !tuple.elems.is_empty() => {
                let types = tuple.elems.iter().map(|ty| self.read(ty));
                return types.collect::<Result<_, _>>().map(RustType::Tuple);
            }
            (syn::Type::Tuple(_), _) => "it holds nothing, so leave it out",
            (syn::Type::Reference(_), _) => "use an owned type here, such as `String` or `Vec<T>`",
            (syn::Type::Array(_) | syn::Type::Slice(_), _) => "use `Vec<T>`",
            _ => {
                "only data crosses to a caller, so name a concrete type, such as `String` or `Vec<T>`"
            }
        };
        Err(refusal(ty, advice))
    }

    fn meaning(&self, ty: &syn::Type) -> Option<Meaning<'a>> {
        let syn::Type::Path(path) = plain(ty) else { return None };
        match self.sources.resolve(self.scope, &path.path)? {
            // Such as a crate's own `Result<T, E = Error>`.
            Meaning::Type(Definition { item: Item::Type(alias), ident, .. })
                if !alias.generics.params.is_empty()
                    && ["Result", "HashMap", "BTreeMap"].iter().any(|it| ident == it) =>
            {
                Some(Meaning::Outside(ident.clone()))
            }
            meaning => Some(meaning),
        }
    }

    fn host_type(&self, rust: &str) -> HostType {
        let index = HOST_TYPES.iter().position(|(own, _)| *own == rust);
        self.host_types[index.expect("it is in the table")].clone()
    }

    fn read_defined(
        &mut self,
        ty: &syn::Type,
        definition: Definition<'a>,
    ) -> syn::Result<RustType> {
        if !definition.generics.params.is_empty() {
            return Err(refusal(ty, "WIT has no generics, so define a type without parameters"));
        }
        if self.open.iter().any(|open| open.is(&definition)) {
            return Err(refusal(ty, RECURSIVE));
        }
        self.open.push(definition);
        let outer = std::mem::replace(&mut self.scope, definition.module);
        let read = self.read_definition(definition);
        self.scope = outer;
        self.open.pop();
        // Tokens that were read from a file have no place that an error could point at.
        read.map_err(|error| match self.sources.is_within(definition.module, self.sources.own) {
            true => error,
            false => Error::new_spanned(ty, format!("in `{}`: {error}", definition.ident)),
        })
    }

    fn read_outside(
        &mut self,
        ty: &syn::Type,
        ident: &Ident,
        arguments: &[&syn::Type],
    ) -> syn::Result<RustType> {
        let name = ident.to_string();
        if let Some(&(_, wit, rust)) = SCALARS.iter().find(|(own, ..)| *own == name) {
            return Ok(RustType::Scalar { wit, rust });
        }
        Ok(match (name.as_str(), arguments) {
            ("String", []) => RustType::String,
            ("PathBuf", []) => RustType::Path,
            ("Value", []) => RustType::Json(self.host_type("Value")),
            ("HashMap" | "BTreeMap", [key, value, ..]) => {
                if !matches!(self.read(key)?, RustType::String) {
                    let advice = "JSON's keys are text, so use `String` keys, or `Vec<(K, V)>`";
                    return Err(refusal(key, advice));
                }
                RustType::Map(self.host_type("MapKey"), self.read(value)?.into())
            }
            ("Vec", [item]) => RustType::List(self.read(item)?.into()),
            ("Option", [inner]) => RustType::Option(self.read(inner)?.into()),
            ("Result", [ok, err]) => RustType::Result(
                self.read_or_unit(ok)?.map(Box::new),
                self.read_or_unit(err)?.map(Box::new),
            ),
            ("Box", [inner]) => {
                // A box usually closes a loop, which is the better thing to report.
                self.read(inner)?;
                return Err(refusal(ty, advice_for(&name)));
            }
            _ => return Err(refusal(ty, advice_for(&name))),
        })
    }

    fn read_definition(&mut self, definition: Definition<'a>) -> syn::Result<RustType> {
        let Definition { ident, item, .. } = definition;
        if let Some((_, named)) = self.declared.iter().find(|(other, _)| other.is(&definition)) {
            return Ok(RustType::Named(Rc::clone(named)));
        }
        if let Item::Type(alias) = item {
            return self.read(&alias.ty);
        }
        let name = self.taken.claim_for_type(names::of_ident(ident)?);
        let path = self.sources.type_path(definition);
        let (attributes, kind) = match item {
            Item::Struct(it) if !it.fields.is_empty() => {
                let is_tuple = matches!(it.fields, syn::Fields::Unnamed(_));
                let place = if is_tuple { Place::TupleStruct } else { Place::Struct };
                let serde = SerdeOptions::read(&it.attrs, place)?;
                let default = serde.default.as_ref().map(|default| match default {
                    SerdeDefault::OfType => quote!(<#path as ::core::default::Default>::default()),
                    SerdeDefault::Function(function) => self.call(function, &path),
                });
                let rename_all = serde.rename_all.as_ref();
                let rules = FieldRules { rename_all, default, owner: &path, is_case: false };
                (
                    &it.attrs,
                    NamedTypeKind::Struct(self.fields(&it.fields, &rules, |_| name.clone())?),
                )
            }
            Item::Enum(it) if !it.variants.is_empty() => {
                let (serde, mut taken) =
                    (SerdeOptions::read(&it.attrs, Place::Enum)?, TakenNames::default());
                let cases = it
                    .variants
                    .iter()
                    .map(|case| self.case(case, (&name, &path), &serde, &mut taken));
                (&it.attrs, NamedTypeKind::Enum(cases.collect::<Result<_, _>>()?))
            }
            _ => return Err(refusal(ident, "it is empty, so give it a field or a case")),
        };
        let docs = docs::read(attributes, None)?;
        let named = Rc::new(NamedType { path, name, docs, kind, group: self.group });
        self.declared.push((definition, Rc::clone(&named)));
        Ok(RustType::Named(named))
    }

    fn case(
        &mut self,
        case: &syn::Variant,
        (owner_name, owner): (&str, &TokenStream),
        of_enum: &SerdeOptions,
        taken: &mut TakenNames,
    ) -> syn::Result<RustCase> {
        let serde = SerdeOptions::read(&case.attrs, Place::Case)?;
        let name = serde.name(&case.ident, of_enum.rename_all.as_ref(), Place::Case)?;
        let name = taken.claim_as(name, &case.ident)?;
        let rename_all = serde.rename_all.as_ref().or(of_enum.rename_all_fields.as_ref());
        let rules = FieldRules { rename_all, default: None, owner, is_case: true };
        let fields = self.fields(&case.fields, &rules, |all| {
            all.claim_for_type(format!("{owner_name}-{name}"))
        })?;
        Ok(RustCase {
            ident: case.ident.clone(),
            name,
            docs: docs::read(&case.attrs, None)?,
            fields,
        })
    }

    fn fields(
        &mut self,
        fields: &syn::Fields,
        rules: &FieldRules<'_>,
        record_name: impl FnOnce(&mut TakenNames) -> String,
    ) -> syn::Result<RustFields> {
        let mut taken = TakenNames::default();
        let (mut list, mut skipped) = (Vec::new(), Vec::new());
        for (field, member) in fields.iter().zip(fields.members()) {
            if !rules.is_case && !self.sources.can_see(self.sources.own, self.scope, &field.vis) {
                let problem = format!(
                    "the tools cannot reach the field `{}`: make it `pub`",
                    quote!(#member)
                );
                return Err(Error::new_spanned(field, problem));
            }
            let place = if field.ident.is_some() { Place::Field } else { Place::TupleField };
            let serde = SerdeOptions::read(&field.attrs, place)?;
            let of_type = quote!(::core::default::Default::default());
            let default = match &serde.default {
                Some(SerdeDefault::OfType) => Some(of_type.clone()),
                Some(SerdeDefault::Function(function)) => Some(self.call(function, rules.owner)),
                None => rules.default.as_ref().map(|whole| quote!(#whole.#member)),
            };
            if serde.skip {
                skipped.push((member, default.unwrap_or(of_type)));
                continue;
            }
            let name = match &field.ident {
                Some(ident) => {
                    taken.claim_as(serde.name(ident, rules.rename_all, place)?, ident)?
                }
                None => String::new(),
            };
            let (docs, mut ty) = (docs::read(&field.attrs, None)?, self.read(&field.ty)?);
            let is_wrapped = default.is_some() && !matches!(ty, RustType::Option(_));
            if is_wrapped {
                ty = RustType::Option(ty.into());
            }
            let fallback = default.map(|value| Fallback { value, is_wrapped });
            list.push(RustField { member, name, docs, ty, fallback });
        }
        if list.is_empty() && !skipped.is_empty() {
            return Err(refusal(fields, "all of its fields are skipped, so give it another"));
        }
        let has_names = fields.iter().any(|field| field.ident.is_some());
        Ok(RustFields { record: has_names.then(|| record_name(&mut self.taken)), list, skipped })
    }

    /// A call of the function that a serde attribute of the type `owner` names.
    fn call(&self, function: &syn::Path, owner: &TokenStream) -> TokenStream {
        let rest = function.segments.iter().skip(1);
        let function = match function.segments[0].ident == "Self" {
            true => quote!(#owner #(::#rest)*),
            false => self.sources.function_path(self.scope, function),
        };
        quote!(#function())
    }
}

fn is_handle(name: &str) -> bool {
    HOST_TYPES[..4].iter().any(|(own, _)| *own == name)
}

const RECURSIVE: &str =
    "it contains itself, so use a flat `Vec` whose items name their parent, or `serde_json::Value`";

fn advice_for(name: &str) -> &'static str {
    match name {
        "IndexMap" | "Map" => "use `BTreeMap<String, T>`, or `serde_json::Value`",
        "HashSet" | "BTreeSet" | "IndexSet" | "VecDeque" => "use `Vec<T>`",
        "Box" | "Rc" | "Arc" | "Cow" | "Cell" | "RefCell" | "Mutex" => "use the owned type inside",
        "u128" | "i128" => "use a 64-bit integer, or `String`",
        "Duration" | "SystemTime" | "Instant" => {
            "use a number with its unit in the name, or `String`"
        }
        _ if is_handle(name) => {
            "a file or a folder is a parameter of its own, so use `PathBuf` here"
        }
        "Self" => RECURSIVE,
        _ => {
            "it is not written out in this crate, so convert it to a number, `String`, `Vec` or a \
             struct of your own"
        }
    }
}

fn refusal(at: impl quote::ToTokens, advice: &str) -> Error {
    Error::new_spanned(at, format!("WIT cannot express this type: {advice}"))
}

/// A type without the parentheses, visible or left by a macro, around it.
fn plain(ty: &syn::Type) -> &syn::Type {
    match ty {
        syn::Type::Group(group) => plain(&group.elem),
        syn::Type::Paren(paren) => plain(&paren.elem),
        _ => ty,
    }
}

/// The name and type arguments that a path ends with.
fn last_segment(ty: &syn::Type) -> Option<(&Ident, Vec<&syn::Type>)> {
    let syn::Type::Path(path) = plain(ty) else { return None };
    let segment = path.path.segments.last()?;
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else {
        return Some((&segment.ident, Vec::new()));
    };
    let types = arguments.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    Some((&segment.ident, types.collect()))
}
