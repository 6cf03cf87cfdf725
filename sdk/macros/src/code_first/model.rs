//! A module of tools, as far as WIT can tell. Every `name` is in kebab-case.

use std::rc::Rc;

use proc_macro2::{Ident, Span, TokenStream};
use syn::Member;
use toolyard_wit::{Effect, Need, Stability};

pub(super) struct ToolModule {
    pub namespace: String,
    pub name: String,
    pub version: String,
    /// Its path in the crate, which tells it from the crate's other modules of tools.
    pub path: String,
    pub needs: Vec<Need>,
    pub groups: Vec<ToolGroup>,
    /// In the order of first use.
    pub types: Vec<Rc<NamedType>>,
}

/// A WIT interface.
pub(super) struct ToolGroup {
    pub name: String,
    pub docs: Vec<String>,
    pub tools: Vec<ToolFn>,
}

pub(super) struct ToolFn {
    /// As the glue writes it.
    pub path: TokenStream,
    pub name: String,
    pub docs: Vec<String>,
    pub effect: Option<Effect>,
    pub stability: Stability,
    pub needs: Vec<Need>,
    pub parameters: Vec<ToolParameter>,
    pub output: Option<RustType>,
    /// Where the error's type is written, if the tool returns a `Result`. Errors travel as text.
    pub error: Option<Span>,
}

pub(super) struct ToolParameter {
    pub name: String,
    pub ty: RustType,
    pub passing: Passing,
}

/// How a tool takes an argument.
pub(super) enum Passing {
    Owned,
    /// `&T`
    Borrowed,
    /// `Option<&T>`
    OptionalBorrowed,
}

#[derive(Clone)]
pub(super) enum RustType {
    /// A number, `bool` or `char`, by its name in WIT and in the bindings.
    Scalar {
        wit: &'static str,
        rust: &'static str,
    },
    String,
    Path,
    Json(HostType),
    /// A file or a folder.
    Handle(HostType),
    /// With the type of its keys.
    Map(HostType, Box<RustType>),
    List(Box<RustType>),
    Option(Box<RustType>),
    /// `None` is `()`.
    Result(Option<Box<RustType>>, Option<Box<RustType>>),
    Tuple(Vec<RustType>),
    Named(Rc<NamedType>),
}

/// A type of `toolyard:plugin`.
#[derive(Clone)]
pub(super) struct HostType {
    pub name: &'static str,
    /// Its name in the plugin's WIT, where a tool may have taken the first.
    pub alias: String,
}

/// A struct or enum of the crate.
pub(super) struct NamedType {
    /// As the glue writes it.
    pub path: TokenStream,
    pub name: String,
    pub docs: Vec<String>,
    pub kind: NamedTypeKind,
    /// The index of the group that declares it: the first to use it.
    pub group: usize,
}

pub(super) enum NamedTypeKind {
    Struct(RustFields),
    Enum(Vec<RustCase>),
}

pub(super) struct RustCase {
    pub ident: Ident,
    pub name: String,
    pub docs: Vec<String>,
    pub fields: RustFields,
}

/// The fields of a struct or of an enum's case. Without a record, one field stands for itself and
/// several make a tuple.
pub(super) struct RustFields {
    /// The WIT record that holds them, if they have names.
    pub record: Option<String>,
    pub list: Vec<RustField>,
    /// Those that callers never see, each with the expression that fills it.
    pub skipped: Vec<(Member, TokenStream)>,
}

pub(super) struct RustField {
    pub member: Member,
    pub name: String,
    pub docs: Vec<String>,
    pub ty: RustType,
    pub fallback: Option<Fallback>,
}

/// What fills a field that a caller leaves out.
pub(super) struct Fallback {
    pub value: TokenStream,
    /// Whether the field is an `Option` only in WIT.
    pub is_wrapped: bool,
}

impl RustType {
    /// The types written inside this one. A named type's fields are not among them.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::List(inner) | Self::Map(_, inner) | Self::Option(inner) => vec![inner],
            Self::Result(ok, err) => ok.iter().chain(err).map(Box::as_ref).collect(),
            Self::Tuple(types) => types.iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl NamedType {
    pub fn all_fields(&self) -> Vec<&RustFields> {
        match &self.kind {
            NamedTypeKind::Struct(fields) => vec![fields],
            NamedTypeKind::Enum(cases) => cases.iter().map(|case| &case.fields).collect(),
        }
    }
}
