//! `#[serde(…)]` on a tool's types. Values do not pass through serde, so each attribute is either
//! applied here or refused.

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, ExprLit, Lit, LitStr, Meta, Token};

use super::names;

/// What the attributes stand on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Struct,
    TupleStruct,
    Enum,
    Case,
    Field,
    TupleField,
}

#[derive(Default)]
pub(super) struct SerdeOptions {
    rename: Option<LitStr>,
    pub rename_all: Option<LitStr>,
    pub rename_all_fields: Option<LitStr>,
    pub skip: bool,
    pub default: Option<SerdeDefault>,
}

pub(super) enum SerdeDefault {
    OfType,
    Function(syn::Path),
}

const INSTEAD: &str = "give the tool a type of its own, and convert";

impl SerdeOptions {
    pub fn read(attributes: &[Attribute], place: Place) -> syn::Result<Self> {
        let mut options = Self::default();
        attributes.iter().try_for_each(|attribute| options.add_all(&attribute.meta, place))?;
        Ok(options)
    }

    /// The WIT name of a field or case, under its owner's `rename_all`.
    pub fn name(&self, ident: &Ident, rule: Option<&LitStr>, place: Place) -> syn::Result<String> {
        let (json, at) = match (&self.rename, rule) {
            (Some(name), _) => (name.value(), name),
            (None, Some(rule)) => (renamed(&ident.unraw().to_string(), &rule.value(), place), rule),
            (None, None) => return names::of_ident(ident),
        };
        let is_word = |word: &str| {
            !word.is_empty()
                && word.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
        };
        if json.starts_with(|first: char| first.is_ascii_lowercase())
            && json.split('_').all(is_word)
        {
            return Ok(json.replace('_', "-"));
        }
        let problem = format!(
            "a tool's names are in snake_case, and `{json}` is not: remove this, or {INSTEAD}"
        );
        Err(Error::new(at.span(), problem))
    }

    fn add_all(&mut self, attribute: &Meta, place: Place) -> syn::Result<()> {
        let Meta::List(list) = attribute else { return Ok(()) };
        let parts = || list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
        if list.path.is_ident("serde") {
            parts()?.iter().try_for_each(|part| self.add(part, place))?;
        } else if list.path.is_ident("cfg_attr") {
            parts().iter().flatten().skip(1).try_for_each(|inner| self.add_all(inner, place))?;
        }
        Ok(())
    }

    fn add(&mut self, part: &Meta, place: Place) -> syn::Result<()> {
        let key = part.path().get_ident().map(ToString::to_string).unwrap_or_default();
        let text = match part {
            Meta::NameValue(it) => match &it.value {
                Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.clone()),
                _ => None,
            },
            _ => None,
        };
        match (key.as_str(), text, place) {
            ("rename", name @ Some(_), _) => self.rename = name,
            ("rename_all", rule @ Some(_), _) => self.rename_all = rule,
            ("rename_all_fields", rule @ Some(_), _) => self.rename_all_fields = rule,
            ("skip", _, Place::Field) => self.skip = true,
            ("default", None, Place::Struct | Place::Field) => {
                self.default = Some(SerdeDefault::OfType)
            }
            ("default", Some(path), Place::Struct | Place::Field) => {
                self.default = Some(SerdeDefault::Function(path.parse()?));
            }
            // The host does these anyway, or they say nothing about the JSON.
            ("skip_serializing_if", Some(test), _) if test.value().ends_with("Option::is_none") => {
            }
            ("transparent", _, Place::TupleStruct)
            | ("deny_unknown_fields" | "bound" | "crate" | "expecting", ..) => {}
            _ => {
                let problem =
                    format!("a tool's JSON cannot follow this `{key}`: remove it, or {INSTEAD}");
                return Err(Error::new_spanned(part, problem));
            }
        }
        Ok(())
    }
}

/// As serde spells a field's or a case's name under a `rename_all` rule.
fn renamed(name: &str, rule: &str, place: Place) -> String {
    let mut snake = String::new();
    for (index, letter) in name.chars().enumerate() {
        if place == Place::Case && index > 0 && letter.is_uppercase() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    match rule {
        "lowercase" => name.to_ascii_lowercase(),
        "UPPERCASE" => name.to_ascii_uppercase(),
        "camelCase" => snake.to_lower_camel_case(),
        "PascalCase" => snake.to_upper_camel_case(),
        "kebab-case" => snake.replace('_', "-"),
        "SCREAMING_SNAKE_CASE" => snake.to_ascii_uppercase(),
        "SCREAMING-KEBAB-CASE" => snake.to_ascii_uppercase().replace('_', "-"),
        _ => snake,
    }
}
