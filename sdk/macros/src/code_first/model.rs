//! A module of tools, as far as WIT can tell. Every `name` is in kebab-case.

use std::rc::Rc;

use proc_macro2::{Ident, Span};
use syn::Member;

use crate::declaration::tags::{Effect, Need};

pub(super) struct Plugin {
    pub namespace: String,
    pub name: String,
    pub version: String,
    pub needs: Vec<Need>,
    pub groups: Vec<Group>,
    /// In the order of first use.
    pub types: Vec<Rc<Named>>,
}

/// A WIT interface.
pub(super) struct Group {
    pub name: String,
    pub docs: Vec<String>,
    pub tools: Vec<Tool>,
}

pub(super) struct Tool {
    pub ident: Ident,
    pub name: String,
    pub docs: Vec<String>,
    pub effect: Option<Effect>,
    pub stability: Stability,
    pub needs: Vec<Need>,
    pub parameters: Vec<Parameter>,
    pub output: Option<Type>,
    /// Where the error's type is written, if the tool returns a `Result`. Errors travel as text.
    pub error: Option<Span>,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Stability {
    #[default]
    Stable,
    Preliminary,
    Deprecated,
}

pub(super) struct Parameter {
    pub name: String,
    pub ty: Type,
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
pub(super) enum Type {
    /// A number, `bool` or `char`, by its name in WIT and in the bindings.
    Scalar {
        wit: &'static str,
        rust: &'static str,
    },
    String,
    Path,
    Json,
    Directory {
        writable: bool,
    },
    List(Box<Type>),
    Option(Box<Type>),
    /// `None` is `()`.
    Result(Option<Box<Type>>, Option<Box<Type>>),
    Tuple(Vec<Type>),
    Named(Rc<Named>),
}

/// A struct or enum of the module.
pub(super) struct Named {
    pub ident: Ident,
    pub name: String,
    pub docs: Vec<String>,
    pub kind: Kind,
    /// The index of the group that declares it: the first to use it.
    pub group: usize,
}

pub(super) enum Kind {
    Struct(Fields),
    Enum(Vec<Case>),
}

pub(super) struct Case {
    pub ident: Ident,
    pub name: String,
    pub docs: Vec<String>,
    pub fields: Fields,
}

/// The fields of a struct or of an enum's case. Without a record, one field stands for itself and
/// several make a tuple.
pub(super) struct Fields {
    /// The WIT record that holds them, if they have names.
    pub record: Option<String>,
    pub list: Vec<Field>,
}

pub(super) struct Field {
    pub member: Member,
    pub name: String,
    pub docs: Vec<String>,
    pub ty: Type,
}

impl Type {
    /// The types written inside this one. A named type's fields are not among them.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::List(inner) | Self::Option(inner) => vec![inner],
            Self::Result(ok, err) => ok.iter().chain(err).map(Box::as_ref).collect(),
            Self::Tuple(types) => types.iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl Named {
    pub fn all_fields(&self) -> Vec<&Fields> {
        match &self.kind {
            Kind::Struct(fields) => vec![fields],
            Kind::Enum(cases) => cases.iter().map(|case| &case.fields).collect(),
        }
    }
}
