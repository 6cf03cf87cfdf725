//! Rust's names in WIT, and WIT's names in the generated bindings.

use std::collections::HashSet;

use heck::{ToKebabCase, ToUpperCamelCase};
use proc_macro2::{Ident, Span};
use quote::format_ident;
use syn::Error;
use syn::ext::IdentExt;

const KEYWORDS: &str = "as async bool borrow char constructor enum error-context export f32 f64 \
    flags from func future import include interface list map option own package record resource \
    result s16 s32 s64 s8 static stream string tuple type u16 u32 u64 u8 use variant with world";

/// The names in one WIT scope.
#[derive(Default)]
pub(super) struct TakenNames(HashSet<String>);

impl TakenNames {
    /// Takes the name of something that callers see, and that therefore cannot be changed.
    pub fn claim(&mut self, ident: &Ident) -> syn::Result<String> {
        self.claim_as(of_ident(ident)?, ident)
    }

    /// The same, for what an attribute may have renamed.
    pub fn claim_as(&mut self, name: String, ident: &Ident) -> syn::Result<String> {
        if !self.0.insert(name.clone()) {
            let json = name.replace('-', "_");
            return Err(Error::new(
                ident.span(),
                format!("`{json}` is taken: rename one of the two"),
            ));
        }
        Ok(name)
    }

    /// Takes a type's name, or one like it: in WIT, `struct Stats` and `fn stats` would clash.
    pub fn claim_for_type(&mut self, mut name: String) -> String {
        while !self.0.insert(name.clone()) {
            name.push_str("-type");
        }
        name
    }
}

pub(super) fn of_ident(ident: &Ident) -> syn::Result<String> {
    of_text(&ident.unraw().to_string(), ident.span())
}

pub(super) fn of_text(text: &str, span: Span) -> syn::Result<String> {
    let name = text.to_kebab_case();
    if name.is_ascii() && name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return Ok(name);
    }
    let advice = "start with a letter, and use only ASCII letters and digits";
    Err(Error::new(span, format!("WIT cannot spell `{text}`: {advice}")))
}

/// A name as WIT source writes it.
pub(super) fn escaped(name: &str) -> String {
    let mark = if KEYWORDS.split(' ').any(|keyword| keyword == name) { "%" } else { "" };
    format!("{mark}{name}")
}

/// What wit-bindgen calls a module, function or field.
pub(super) fn snake(name: &str) -> Ident {
    format_ident!("{}", wit_bindgen_rust::to_rust_ident(name))
}

/// What wit-bindgen calls a type or a case.
pub(super) fn camel(name: &str) -> Ident {
    format_ident!("{}", name.to_upper_camel_case())
}
