//! Which WIT type a Rust type is, and advice where there is none.
//!
//! A macro sees only names, so a type is known by the last segment of its path. A name that means
//! something else fails later, in the glue, as a mismatch of types.

use std::rc::Rc;

use proc_macro2::{Ident, Span};
use syn::spanned::Spanned;
use syn::{Error, GenericArgument, Generics, Item, PathArguments, ReturnType};

use super::docs;
use super::model::{NamedType, NamedTypeKind, Passing, RustCase, RustField, RustFields, RustType};
use super::names::{self, TakenNames};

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

/// Names that the generated WIT or bindings may use for themselves.
const RESERVED: [&str; 8] =
    ["directory", "writable-directory", "json", "guest", "option", "result", "string", "vec"];

/// The module's types, declared as tools turn out to use them.
pub(super) struct ModuleTypes<'a> {
    items: &'a [Item],
    taken: TakenNames,
    /// The definitions being read, outermost first.
    open: Vec<&'a Ident>,
    /// The group whose tools are being read.
    pub group: usize,
    pub declared: Vec<Rc<NamedType>>,
}

impl<'a> ModuleTypes<'a> {
    pub fn new(items: &'a [Item], mut taken: TakenNames) -> Self {
        for name in RESERVED {
            taken.claim_for_type(name.into());
        }
        Self { items, taken, open: Vec::new(), group: 0, declared: Vec::new() }
    }

    /// Only a parameter may be a folder, and it may be borrowed.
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
        let inner = match (plain(inner), last_segment(inner)) {
            (syn::Type::Slice(slice), _) => RustType::List(self.read(&slice.elem)?.into()),
            (_, Some((name, _))) if self.definition(name).is_some() => self.read(inner)?,
            (_, Some((name, _))) if name == "Directory" => RustType::Directory { writable: false },
            (_, Some((name, _))) if name == "WritableDirectory" => {
                RustType::Directory { writable: true }
            }
            (_, Some((name, _))) if name == "str" => RustType::String,
            (_, Some((name, _))) if name == "Path" => RustType::Path,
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
            (_, Some((name, arguments))) => return self.read_path(ty, name, &arguments),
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

    fn read_path(
        &mut self,
        ty: &syn::Type,
        ident: &Ident,
        arguments: &[&syn::Type],
    ) -> syn::Result<RustType> {
        if let Some((ident, generics, item)) = self.definition(ident) {
            if !generics.params.is_empty() {
                return Err(refusal(
                    ty,
                    "WIT has no generics, so define a type without parameters",
                ));
            }
            if self.open.contains(&ident) {
                return Err(refusal(ty, RECURSIVE));
            }
            self.open.push(ident);
            let read = self.read_definition(ident, item);
            self.open.pop();
            return read;
        }
        let name = ident.to_string();
        if let Some(&(_, wit, rust)) = SCALARS.iter().find(|(own, ..)| *own == name) {
            return Ok(RustType::Scalar { wit, rust });
        }
        Ok(match (name.as_str(), arguments) {
            ("String", []) => RustType::String,
            ("PathBuf", []) => RustType::Path,
            ("Value", []) => RustType::Json,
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

    fn definition(&self, name: &Ident) -> Option<(&'a Ident, &'a Generics, &'a Item)> {
        let defined = |item: &'a Item| match item {
            Item::Struct(it) => Some((&it.ident, &it.generics, item)),
            Item::Enum(it) => Some((&it.ident, &it.generics, item)),
            Item::Type(it) => Some((&it.ident, &it.generics, item)),
            _ => None,
        };
        self.items.iter().filter_map(defined).find(|(ident, ..)| *ident == name)
    }

    fn read_definition(&mut self, ident: &Ident, item: &Item) -> syn::Result<RustType> {
        if let Some(named) = self.declared.iter().find(|named| named.ident == *ident) {
            return Ok(RustType::Named(Rc::clone(named)));
        }
        if let Item::Type(alias) = item {
            return self.read(&alias.ty);
        }
        let name = self.taken.claim_for_type(names::of_ident(ident)?);
        let (attributes, kind) = match item {
            Item::Struct(it) if !it.fields.is_empty() => {
                (&it.attrs, NamedTypeKind::Struct(self.fields(&it.fields, |_| name.clone())?))
            }
            Item::Enum(it) if !it.variants.is_empty() => {
                let mut taken = TakenNames::default();
                let cases = it.variants.iter().map(|case| self.case(case, &name, &mut taken));
                (&it.attrs, NamedTypeKind::Enum(cases.collect::<Result<_, _>>()?))
            }
            _ => return Err(refusal(ident, "it is empty, so give it a field or a case")),
        };
        let docs = docs::read(attributes, None)?;
        let named =
            Rc::new(NamedType { ident: ident.clone(), name, docs, kind, group: self.group });
        self.declared.push(Rc::clone(&named));
        Ok(RustType::Named(named))
    }

    fn case(
        &mut self,
        case: &syn::Variant,
        owner: &str,
        taken: &mut TakenNames,
    ) -> syn::Result<RustCase> {
        let name = taken.claim(&case.ident)?;
        let fields =
            self.fields(&case.fields, |all| all.claim_for_type(format!("{owner}-{name}")))?;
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
        record_name: impl FnOnce(&mut TakenNames) -> String,
    ) -> syn::Result<RustFields> {
        let mut taken = TakenNames::default();
        let mut list = Vec::new();
        for (field, member) in fields.iter().zip(fields.members()) {
            let name = field.ident.as_ref().map(|ident| taken.claim(ident)).transpose()?;
            let (docs, ty) = (docs::read(&field.attrs, None)?, self.read(&field.ty)?);
            list.push(RustField { member, name: name.unwrap_or_default(), docs, ty });
        }
        let has_names = fields.iter().any(|field| field.ident.is_some());
        Ok(RustFields { record: has_names.then(|| record_name(&mut self.taken)), list })
    }
}

const RECURSIVE: &str =
    "it contains itself, so use a flat `Vec` whose items name their parent, or `serde_json::Value`";

fn advice_for(name: &str) -> &'static str {
    match name {
        "HashMap" | "BTreeMap" | "IndexMap" => {
            "use `Vec<(K, V)>`, a struct, or `serde_json::Value`"
        }
        "HashSet" | "BTreeSet" | "IndexSet" | "VecDeque" => "use `Vec<T>`",
        "Box" | "Rc" | "Arc" | "Cow" | "Cell" | "RefCell" | "Mutex" => "use the owned type inside",
        "u128" | "i128" => "use a 64-bit integer, or `String`",
        "Duration" | "SystemTime" | "Instant" => {
            "use a number with its unit in the name, or `String`"
        }
        "Directory" | "WritableDirectory" => {
            "a folder is a parameter of its own, so use `PathBuf` here"
        }
        "Self" => RECURSIVE,
        _ => {
            "if it is your struct or enum, define it in this module; otherwise convert it to a \
              number, `String`, `Vec` or such a struct"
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
