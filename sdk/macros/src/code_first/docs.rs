//! Doc comments, which become the descriptions that a model reads.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::{Attribute, Error, Expr, ExprLit, Lit, Meta, MetaNameValue};
use toolyard_wit::parameter_line;

/// The lines of an item's doc comment. For a tool, `parameters` are those that it may describe.
pub(super) fn read(
    attributes: &[Attribute],
    parameters: Option<&[&str]>,
) -> syn::Result<Vec<String>> {
    let mut lines = Vec::new();
    let mut in_code = false;
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("doc")) {
        let Meta::NameValue(MetaNameValue { value, .. }) = &attribute.meta else { continue };
        let Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) = value else {
            return Err(Error::new_spanned(value, "write this description out: it goes into WIT"));
        };
        for line in text.value().split('\n') {
            in_code ^= line.trim().starts_with("```");
            if !in_code && let Some(problem) = mistake(line.trim(), parameters) {
                return Err(Error::new_spanned(attribute, problem));
            }
            lines.push(line.strip_prefix(' ').unwrap_or(line).trim_end().to_owned());
        }
    }
    Ok(lines)
}

fn mistake(line: &str, parameters: Option<&[&str]>) -> Option<String> {
    let (name, _) = parameter_line(line)?;
    let unknown = !parameters?.contains(&name.as_str());
    unknown.then(|| format!("this tool has no parameter `{}`", name.replace('-', "_")))
}

/// Where a doc comment among `tokens` has this line.
pub(super) fn find(tokens: TokenStream, line: &str) -> Option<Span> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Group(group) => find(group.stream(), line),
        TokenTree::Literal(literal) => match Lit::new(literal) {
            Lit::Str(text) if text.value().lines().any(|it| it.trim() == line) => Some(text.span()),
            _ => None,
        },
        _ => None,
    })
}
